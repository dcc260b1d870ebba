"""Proves every derivation, and writes its page and its pictures to docs/derivations."""

import sys

from derivations import pages, pictures

try:
    generated = pages.generate(pages.read_all())
except ValueError as error:
    sys.exit(str(error))
for name, text in generated.items():
    (pages.PAGES / name).write_text(text, encoding="utf-8", newline="\n")
pictures.draw_all(pages.PAGES / "pictures")
print(f"Wrote {len(generated)} files and {len(pictures.PICTURES)} pictures to {pages.PAGES}")

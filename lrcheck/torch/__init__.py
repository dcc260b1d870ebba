"""`gradcheck` and `gradgradcheck` for PyTorch, called as torch's own are."""

from lrcheck.torch.checks import gradcheck, gradgradcheck

__all__ = ["gradcheck", "gradgradcheck"]

"""From an implementation's first failure to the one fault behind it."""

from lrcheck.implementations.guards import quiet
from lrcheck.properties.logistic.running import Failure, Property
from lrcheck.properties.logistic.subject import Subject, Violated
from lrcheck.verification.diagnosis import conduct, lines, snippets, values
from lrcheck.verification.diagnosis.replay import replay
from lrcheck.verification.results import Fault


def diagnose(subject: Subject, fact: Property, failure: Failure) -> Fault:
    with quiet():
        failure = conduct.clearest(subject, fact, failure)
        again = replay(subject, failure)
        if isinstance(failure.error, Violated) or fact.saturated:
            cause = values.cause(subject, fact, failure, again)
        else:
            cause = conduct.cause(subject, fact, failure, again)
        got, due = again.got_and_due()
        return Fault(
            kind=cause.kind,
            cause=cause.cause,
            location=cause.location or lines.locate(again, cause.telltale),
            example=snippets.example(again),
            got=got,
            due=due,
            mend=cause.mend,
            snippet=snippets.snippet(again, due),
        )

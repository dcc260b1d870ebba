"""What has been recognised in a target so far."""

from dataclasses import dataclass, field

from lrcheck.implementations.calling.callees import Callee
from lrcheck.implementations.calling.parts import Evidence
from lrcheck.implementations.recognising.activations import Activation
from lrcheck.implementations.recognising.evaluators import Context
from lrcheck.implementations.recognising.searching import Evaluator
from lrcheck.implementations.recognising.training import Trainer


@dataclass
class Recognition:
    context: Context
    evaluators: list[Evaluator] = field(default_factory=list)
    trainers: list[Trainer] = field(default_factory=list)
    activations: list[Activation] = field(default_factory=list)
    left: dict[Callee, BaseException | None] = field(default_factory=dict)  # with what stopped it

    @property
    def understood(self) -> list[Callee]:
        """The functions that evaluate or train."""
        return [one.callee for one in self.evaluators] + [one.callee for one in self.trainers]

    def narrowed_to(self, only: str | None) -> "Recognition":
        """Only what was found in the function, class or method of this name."""

        def is_wanted(callee: Callee) -> bool:
            return only in (None, callee.name, callee.name.partition(".")[0])

        return Recognition(
            self.context,
            [found for found in self.evaluators if is_wanted(found.callee)],
            [found for found in self.trainers if is_wanted(found.callee)],
            [found for found in self.activations if is_wanted(found.callee)],
            {callee: why for callee, why in self.left.items() if is_wanted(callee)},
        )

    def is_done_right(self, quantity: str, helper: Callee | None = None) -> bool:
        """Whether it is got right by a function of the weights, or by one that calls `helper`."""
        makers = [
            found.callee
            for found in self.evaluators
            if quantity in found.outputs and found.outputs[quantity].evidence == Evidence.RIGHT
            if helper or found.call.slot("w")
        ]
        return any(not helper or maker.calls(helper) for maker in makers)

"""An iteration of self-play, and its network's passes alone. This needs the ``train`` extra."""

import contextlib
from collections.abc import Iterator

import torch

from yaniv_agents.network.model import Network
from yaniv_train.bench.timing import Workload
from yaniv_train.run.loop import Schedule
from yaniv_train.run.processes import Processes
from yaniv_train.run.start import threads
from yaniv_train.selfplay.config import TrainConfig
from yaniv_train.selfplay.learner import SelfPlayLearner
from yaniv_train.selfplay.ppo import Minibatch
from yaniv_train.selfplay.rollout import Step, Tables

_SETTLING_ITERATIONS = 4


class _Recorder(SelfPlayLearner):
    """A learner with the default settings that keeps the minibatches of its latest iteration."""

    def __init__(self, seed: int) -> None:
        config = TrainConfig(seed=seed)
        super().__init__(config, Network(config.shape), Processes())
        self._iterations = 0
        self._steps: list[Step] = []

    def _roll_out(self, tables: Tables) -> list[Minibatch]:
        batches = super()._roll_out(tables)
        self._steps += [batch.step for batch in batches]
        return batches

    def iteration(self) -> int:
        """All of it: play, features, sampling, targets, losses and the optimiser."""
        self._steps = []
        self.iterate(Schedule.at(self.config, self._iterations, progress=0))
        self._iterations += 1
        return self.steps_each

    def passes(self) -> int:
        """Only the network's part of the same iteration, with a plain sum for a loss."""
        with torch.no_grad(), self._precision():
            # A rollout ends with one more pass, for the values of where it stopped.
            for step in (*self._steps, self._steps[0]):
                self._outputs(step, belief=False)
        for step in self._steps:
            with self._precision():
                outputs = self._outputs(step, belief=True)
            torch.autograd.backward([output.sum() for output in outputs])
            self.network.zero_grad()
        return self.steps_each

    def _outputs(self, step: Step, *, belief: bool) -> list[torch.Tensor]:
        network, inputs = self.network, step.inputs
        summary = network(inputs)
        outputs = [
            network.logits(inputs, summary),
            network.values(inputs, summary, step.secrets.hands),
        ]
        return [*outputs, *network.belief(summary)] if belief else outputs


@contextlib.contextmanager
def iteration_and_passes(seed: int) -> Iterator[tuple[Workload, Workload]]:
    """The two workloads, on one thread. Each counts the decisions of an iteration."""
    with threads(1), torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        learner = _Recorder(seed)
        for _ in range(_SETTLING_ITERATIONS):
            learner.iteration()
        yield learner.iteration, learner.passes

"""``Yaniv-v0`` as a Gymnasium vector environment, over one batched engine."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from yaniv_env.engine.arguments import check_actions, check_rows
from yaniv_env.engine.kernels import Indices
from yaniv_env.envs import conventions
from yaniv_env.envs.conventions import Info
from yaniv_env.envs.learner import News, OneSeat
from yaniv_env.errors import YanivError, brief, suggest, whole_number
from yaniv_env.rules import RulesLike
from yaniv_env.specs.protocol import Masks

Observations = NDArray[np.float32]
Flags = NDArray[np.bool_]

METHODS = ("action_masks", "position", "render", "set_opponents", "view")


class VectorMethods(OneSeat):
    """The methods of ``Yaniv-v0``, for the whole batch or as if each table were an environment.

    The Gymnasium and Stable-Baselines3 vector environments share them.
    """

    def action_masks(self) -> Masks:
        """The legal actions at each table: ``(num_envs, 109)``."""
        return self._tables.masks()

    def _call_each(self, chosen: Iterable[int], name: str, *args: Any, **kwargs: Any) -> list[Any]:
        tables = self._tables
        rows = tables.all[list(chosen)]
        if name not in METHODS:
            raise AttributeError(f"a table has no method {brief(name)}: {suggest(name, METHODS)}")
        if name == "action_masks":
            return list(tables.masks(rows))
        if name != "set_opponents":
            return [getattr(tables, name)(row, *args, **kwargs) for row in rows.tolist()]
        if len(set(rows.tolist())) < len(tables.all):
            raise YanivError("all tables share their opponents: leave out indices, and use a Pool")
        self.set_opponents(*args, **kwargs)
        return [None] * len(rows)


class YanivVectorEnv(VectorMethods, VectorEnv[Observations, Any, NDArray[Any]]):
    """It plays as ``SyncVectorEnv`` over ``Yaniv-v0`` does, with each opponent's turns batched.

    Args:
        num_envs: How many tables.
        rules: ``Rules``, a preset's name or a rules file.
        autoreset_mode: Any ``gymnasium.vector.AutoresetMode``.
        **settings: The keywords of ``Yaniv-v0``.
    """

    metadata = {**conventions.RENDER_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        rules: RulesLike = "yaniv",
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._open(num_envs, rules, settings)
        self.num_envs = len(self._tables.all)
        self.single_observation_space, self.single_action_space = self._tables.spaces
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observations, Info]:
        """Reset every table, or those of ``options["reset_mask"]``. Table i gets ``seed + i``."""
        (mask,) = conventions.read_options(options, "reset_mask")
        rows = self._tables.all if mask is None else check_rows(mask, self.num_envs, distinct=True)
        seeds = self._seeds(seed)
        news = self._tables.reset(rows, [seeds[row] for row in rows], [options] * len(rows))
        super().reset(seed=seed if isinstance(seed, int) else None)
        return self._look(rows, news, {})

    def step(self, actions: Any) -> tuple[Observations, NDArray[np.float64], Flags, Flags, Info]:
        """One action for each table. If any is illegal, raise and change no table."""
        tables = self._tables
        playing, ended = tables.all, tables.all[:0]
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            tables.check_started()
            playing, ended = tables.all[~tables.finished], tables.all[tables.finished]
        rewards = np.zeros(self.num_envs)
        rewards[playing], news = tables.step(
            check_actions(actions, self.num_envs)[playing], playing
        )
        terminations = tables.finished.copy()
        terminations[ended] = False
        infos: Info = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            ended = tables.all[terminations]
            infos = self._final_infos(ended, news)
        if len(ended):
            news |= tables.reset(ended)
        observations, infos = self._look(tables.all, news, infos)
        return observations, rewards, terminations, np.zeros(self.num_envs, np.bool_), infos

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """A method's result, or an attribute, for each table, as ``SyncVectorEnv`` gives it."""
        if name in ("rules", "render_mode"):
            return (getattr(self, name),) * self.num_envs
        return tuple(self._call_each(range(self.num_envs), name, *args, **kwargs))

    get_attr = call

    def render(self) -> tuple[Any, ...]:
        """A frame for each table."""
        return self.call("render")

    def _seeds(self, seed: int | Sequence[int | None] | None) -> Sequence[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if not isinstance(seed, Sequence | np.ndarray):
            return range(first := whole_number("seed", seed, 0), first + self.num_envs)
        if len(seed) != self.num_envs:
            raise YanivError(f"{len(seed)} seeds for {self.num_envs} tables: give one for each")
        return seed

    def _final_infos(self, ended: Indices, news: News) -> Info:
        infos: Info = {}
        observations = self._tables.view(ended).observation()
        finals = self._tables.infos(ended, news)
        for table, observation, info in zip(ended.tolist(), observations, finals, strict=True):
            self._add_info(infos, {"final_obs": observation, "final_info": info}, table)
        return infos

    def _look(self, rows: Indices, news: News, infos: Info) -> tuple[Observations, Info]:
        given = np.zeros(self.num_envs, np.bool_)
        given[rows] = True
        infos["action_mask"] = (self.action_masks() & given[:, None]).view(np.int8)
        infos["seat"] = self._tables.seats * given
        infos["_action_mask"], infos["_seat"] = given, given.copy()
        for table, info in news.items():
            self._add_info(infos, info, table)
        return self._observe(), infos


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        choices = ", ".join(repr(each.value) for each in AutoresetMode)
        raise YanivError(f"there is no autoreset_mode {brief(mode)}: use {choices}") from None

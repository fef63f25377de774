"""Asks which of several places is meant, and takes the answer."""

from dataclasses import dataclass, replace

from vln_copilot_ros._dialogue.context import EpisodeContext, Reply
from vln_copilot_ros._dialogue.wording import join
from vln_copilot_ros.language.intents import Explore, GoTo, Intent, Mention, Motion, Search
from vln_copilot_ros.memory.rooms import Match
from vln_copilot_ros.policy._room_guide import best_matches

_MAX_OPTIONS = 5  # A thing that is in more rooms than this is not worth a question.
_PASSAGES = ("hallway", "staircase")  # Any will do.


@dataclass(frozen=True)
class OpenQuestion:
    """The robot has asked which of `options` the goal at `index` of `goals` means."""

    goals: tuple[Motion | Explore, ...]
    index: int
    options: tuple[Match, ...]

    def ask(self, episode: EpisodeContext) -> Reply:
        rooms = episode.rooms.describe([option.room for option in self.options])
        sightings = tuple(map(episode.sighting, self.options, rooms))
        if self._target.thing:
            choices = join([f"the one in {room}" for room in rooms], "or")
            return Reply("asked", f"which {self._target.phrase} do you mean: {choices}?", sightings)
        return Reply("asked", f"do you mean {join(rooms, 'or')}?", sightings)

    def answered_by(self, intent: Intent, episode: EpisodeContext) -> tuple[Motion | Explore, ...]:
        """The goals with the choice made, or none if the intent is no answer to this question."""
        goal = self.goals[self.index]
        assert isinstance(goal, Search)
        answer = intent.target if isinstance(intent, Search) and not intent.chore else None
        if isinstance(intent, GoTo):
            answer = Mention(intent.text, place=intent.place)
        is_new_request = answer and answer.thing not in ("", self._target.thing)
        if not answer or is_new_request or not (fitting := self._narrow(answer, episode)):
            return ()
        if answer.which and len(fitting) > 1:
            known = episode.navigator.map
            here = episode.here()
            if here in known.index:
                lengths = known.paths_from(here).lengths
                fitting.sort(key=lambda option: lengths[known.index[option.place]])
            fitting = fitting[-1:] if answer.which in ("farthest", "other") else fitting[:1]
        if len(fitting) > 1:
            return self.goals  # They are asked about again.
        chosen = GoTo(
            goal.text,
            fitting[0].place,
            avoid=goal.avoid,
            chore=goal.chore,
            target=self._target if self._target.thing else None,
        )
        return (*self.goals[: self.index], chosen, *self.goals[self.index + 1 :])

    @property
    def _target(self) -> Mention:
        goal = self.goals[self.index]
        assert isinstance(goal, Search) and goal.target
        return goal.target

    def _narrow(self, answer: Mention, episode: EpisodeContext) -> list[Match]:
        if answer.ordinal:
            number = answer.ordinal if answer.ordinal > 0 else len(self.options)  # "The last".
            return list(self.options[number - 1 : number] or self.options)
        if is_elliptical(answer):
            if not answer.landmark:
                return list(self.options)
            answer = replace(self._target, relation=answer.relation, landmark=answer.landmark)
        rooms = [match.room for match in best_matches(episode.rooms.find(answer))]
        return [option for option in self.options if option.room in rooms]


def find_question(
    goals: tuple[Motion | Explore, ...], episode: EpisodeContext
) -> OpenQuestion | None:
    """The question about the first goal that fits several places equally, if there is one."""
    for index, goal in enumerate(goals):
        target = goal.target if isinstance(goal, Search) else None
        if not isinstance(goal, Search) or not target or target.which or target.room in _PASSAGES:
            continue
        forbidden = episode.forbidden()
        avoided = [match.room for mention in goal.avoid for match in episode.rooms.find(mention)]
        matches = [match for match in episode.rooms.find(target) if not match.is_doubtful]
        options = best_matches(
            [m for m in matches if m.place not in forbidden and m.room not in avoided]
        )
        if len(options) > 1 and (len(options) <= _MAX_OPTIONS or not target.thing):
            return OpenQuestion(goals, index, tuple(options[:_MAX_OPTIONS]))
    return None


def is_elliptical(mention: Mention) -> bool:
    """Whether it leaves out what kind of thing it is, as "the other one" does."""
    return not (mention.room or mention.thing or mention.place)

"""Follows what the agent does through its events, and cancels an episode half way.

python examples/listen_to_events.py
"""

from write_a_world import Flat

from vln_copilot_ros import Agent, Decided

flat = Flat()


def show_choices(event: object) -> None:
    """Events are records. Pick the kinds that you want, and ignore the rest."""
    if isinstance(event, Decided):
        scores = event.decision.scores
        logits = {"stop": scores.stop, **scores.places}
        print("  logits:", ", ".join(f"{choice} {logit:.1f}" for choice, logit in logits.items()))


def keep_out_of_the_lounge(event: object) -> None:
    """`Decided` comes before the move, so a cancel here prevents it. Any thread may cancel."""
    if isinstance(event, Decided) and "lounge" in event.decision.route:
        agent.cancel()


with Agent.load() as agent:
    agent.subscribe(print)  # This hears every episode. Each event prints as one line.
    agent.subscribe(show_choices)

    outcome = agent.navigate("go to the sofa", flat, on_event=keep_out_of_the_lounge)
    print(f"{outcome.status} after {' -> '.join(outcome.path)}: {outcome.reply}\n")

    agent.navigate("go to the kitchen", flat)  # `on_event` heard the first episode alone.

"""Talks to the agent: gives it a rule, asks it a question, and answers one that it asks back.

Every instruction ends with a status for your program, and a reply for the person.

    python examples/talk_to_it.py
"""

from write_a_world import DOORS, PLACES, Flat

from vln_copilot_ros import Agent

# A second bedroom, so that "the bedroom" fits two places.
PLACES["nursery"] = ((2.0, -2.5, 0.0), "a bedroom with a bed and a piano")
DOORS.append({"hall", "nursery"})

flat = Flat()
with Agent.load() as agent:
    for instruction in (
        "explore",
        "stay out of the kitchen",  # A rule, which the map keeps.
        "go to the kitchen",
        "where did you see the television?",  # It answers from the map, without moving.
        "go to the bedroom",  # It asks which.
        "the one with the piano",  # The next instruction is the answer.
    ):
        outcome = agent.navigate(instruction, flat)
        print(f"{instruction}\n  {outcome.status}: {outcome.reply}")
print(f"It ends at: {flat.place}")

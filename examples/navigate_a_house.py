"""Sends a simulated TurtleBot2 to a room, names the place, and sends it there again by that name.

It needs the `demo` extra, and no ROS. The map is kept in home.sqlite, so a second run drives
through the places that it knows without taking their panoramas again.

    python examples/navigate_a_house.py
"""

from vln_copilot_ros import Agent, SimulatedHouse

with (
    Agent.load(policy="default", map="home.sqlite", max_steps=40) as agent,
    SimulatedHouse(agent.map, seed=1, start=4) as house,
):

    def ask(instruction: str) -> str:
        """Follow an instruction, say how it went, and return the place at which it ended."""
        began_s = house.seconds
        outcome = agent.navigate(instruction, house)
        print(f'"{instruction}": in the {house.room} after {house.seconds - began_s:.0f} s')
        print(f"  {outcome.status}: {outcome.reply}")
        return outcome.path[-1]

    agent.map.name_place(ask("go to the gym"), "the workout corner")
    ask("go back")
    ask("go to the workout corner")
    print(f"Collisions: {house.collisions}")

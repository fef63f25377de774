"""How rooms and objects are asked for in evaluation. Training uses none of these."""

FOR_ROOMS = (
    "go to the {room}",
    "{room}, please",
    "take me to the {room}",
    "could you head over to the {room}?",
    "wait for me in the {room}",
    "I need you in the {room}",
    "drive into the {room} and stop there",
)
FOR_OBJECTS = (
    "find the {thing}",
    "go and stand by the {thing}",
    "show me where the {thing} is",
    "go to the {room} and check the {thing}",
    "please clean the {thing} in the {room}",
    "meet me at the {thing}",
)

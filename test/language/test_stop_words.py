"""The fixed list of stop words."""

import pytest

from vln_copilot_ros.language.intents import Stop
from vln_copilot_ros.language.stop_words import match_stop

PAUSES = """stop|STOP!!!|stooop|no no no stop|whoa, whoa, hold on a sec|don\u2019t move|stay here
could you please stop right there?|robot, stop moving now|wait for a moment|stop what you're doing
¡Detente ahora mismo!|no te muevas|Bleib sofort stehen!|warte mal kurz|停下来|请等一下|别动"""
ABANDONS = "never mind|oh, forget it|stop, cancel that|olvídalo|Vergiss es|算了吧"
OTHERS = """stop by the fridge|wait in the hall|don't stop|do not wait|stay out of here|please|no
stop the music|cancel my alarm|Walk to the sofa and stop.|don't go in there again
para la cocina|在厨房等我
never stop|all right|this is it|停在冰箱旁边||?"""


def split(texts):
    return texts.replace("\n", "|").split("|")


@pytest.mark.parametrize("text", split(PAUSES))
def test_a_stop_can_be_resumed(text):
    assert match_stop(text) == Stop(text)


@pytest.mark.parametrize("text", split(ABANDONS))
def test_never_mind_leaves_nothing_to_resume(text):
    assert match_stop(text) == Stop(text, abandon=True)


@pytest.mark.parametrize("text", split(OTHERS))
def test_a_text_that_says_anything_else_is_no_stop(text):
    assert match_stop(text) is None

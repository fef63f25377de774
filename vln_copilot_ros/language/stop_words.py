"""The fixed list of ways to say "stop", which is consulted before any model."""

import re
from itertools import product

from vln_copilot_ros.language.intents import Stop
from vln_copilot_ros.language.words import words_of

_MAX_CHARS = 400

# Phrases are parted by commas or lines. "a/b" is either word, and "a/" is that word or none.
_PAUSE = """
stop, stp, stpo, sotp, stahp, stopp, halt, hlat, freeze, pause, wait, wiat, whoa, woah, brake,
brakes, hold, cease, desist, enough, standby, estop, e/emergency/full/all stop, thats enough,
stop/quit/cease/halt/pause/kill/cut the/all/your/ moving/driving/going/rolling/walking/turning,
stop/quit/cease/halt/pause/kill/cut the/all/your/ motion/movement/motors/motor/wheels/engine,
stop/quit/pause the/ searching/looking/exploring/navigating/navigation/spinning/search/drive,
stop/quit/drop what youre/ur doing, stop/quit/drop what you are doing, stop dead, drop everything,
stop/freeze dead/ in your tracks, stop/quit doing that/this/it, stop the robot, quit it/that,
hold/hang on/up/tight/fire, hold still/position/it, hold your horses/position, wait up, sit tight,
stand/stay/keep/sit/be/remain still, stand by/down/fast, stay, stay put, stay/remain stationary,
stay/remain/stand right/ here/there, remain where you are, stay/remain/stop/freeze in place,
dont/never move/budge/drive, do not move/budge/drive, dont move a/an muscle/inch, dont go,
do not move a/an muscle/inch, dont go/move/drive any/ further/farther/anywhere/closer, do not go,
do not go/move/drive any/ further/farther/anywhere/closer, go/ no further/farther, no more,
no more/ moving/driving, not another step/inch, come to a stop/halt/standstill, knock it off,
cut it/that out, hit/apply/pull the brakes/brake, slam on the brakes, time out, timeout,
one/a sec/second/moment/minute/mo/min, give me a/one sec/second/moment/minute, not so fast,
gimme a/one sec/second/moment/minute, take a break, watch/look out, not yet, not now,
para, parate, pare, parar, paren, alto, detente, detenete, detengase, deten, detener, espera,
esperate, espere, quieto, quieta, basta, frena, pausa, no te muevas, no se mueva, no sigas,
no avances, quedate quieto/quieta/ahi/aqui, deja de moverte/andar/avanzar, un momento/segundo,
anhalten, halte/halt an, stoppen, stoppe, warte, warten, wartet, stillstehen, stehenbleiben,
bleib/bleibe/bleiben sie/ sofort/bitte/mal/ stehen, stehen bleiben, bleib/bleibe hier/da/dort,
bleib wo du bist, halt/halte sofort/bitte/mal an, halten sie an, nicht bewegen/weiter/weiterfahren,
beweg/bewege/ruhr dich nicht, keine bewegung, hor/hore sofort/bitte/ auf, aufhoren, steh still,
einen/ moment/augenblick, bremsen, schluss, genug, stillgestanden,
停, 停止, 停下, 停下来, 停住, 停车, 暂停, 暫停, 站住, 别动, 別動, 不要动, 不许动, 别走, 不要走, 等,
稍等, 等待, 慢着, 且慢, 打住, 别再走, 停止移动, 停止前进, 待着, 呆着, 站着, 不动, 刹车,
"""
_ABANDON = """
never mind, nevermind, nvm, cancel, cancle, abort, quit, forget about/ it,
scratch/scrap/belay that,
cancel/abort/abandon/end/drop the/that/this/my/your last/current/ task/goal/mission/trip/request,
cancel/abort/abandon/end/drop the/that/this/my/your last/current/ order/command/search/instruction,
cancel/abort mission/task/goal/navigation, dont bother, do not bother, call it off, give up,
leave/skip/drop it, i/ive changed my mind, disregard, ignore that, no need,
cancela, cancelar, cancelalo, olvidalo, dejalo, no importa, da igual, aborta,
abbrechen, abbruch, brich ab, vergiss es, egal, lass es sein/gut/, lass das, schon gut,
取消, 算了, 不用了, 不用去了, 别去了, 不要了, 取消任务, 放弃,
"""
_FILLERS = """
please, pls, plz, robot, bot, buddy, mate, dude, hey, hi, oi, yo, oh, ah, uh, um, er, erm, hmm, ok,
okay, alright, no, nope, nah, yes, yeah, so, well, and, just, now, right now/away/here/there,
there, here, it, that, this, everything, all, immediately, instantly, at once, this instant, quick,
quickly, asap, already, actually, sorry, oops, thanks, thank you, kindly, i said/say,
i told you to, you, can/could/would/will/wont you, i need/want you to, id like you to,
you need/have/got to, lets, you must/should/can/may, for now/me, for/ a/one little/ bit/while,
for a/one sec/second/moment/minute, right/ where you are, on the spot, damn, dammit, damnit, god,
omg, my god, for gods/goodness sake, fuck, fucking, the fuck/hell, shit, come on, seriously,
on second thought/thoughts, careful,
por favor, porfa, ya, ahora, mismo, ahi, aqui, oye, eh, vale, gracias, inmediatamente, un poco,
todo,
bitte, sofort, jetzt, mal, kurz, doch, nein, roboter, hier, da, danke, sie, alles, ach, he, du,
请, 快, 快点, 马上, 立刻, 立即, 先, 一下, 一等, 一停, 一会, 一会儿, 吧, 啊, 呀, 了, 你, 给我, 现在,
机器人, 喂, 在, 这里, 那里, 这儿, 那儿, 原地, 谢谢, 赶紧, 不,
"""
_UNACCENTED = str.maketrans("áéíóúäöü", "aeiouaou")


def match_stop(text: str) -> Stop | None:
    """The intent of a text that says "stop" and nothing else, in any of four languages.

    A goal such as "stop by the fridge" has words that are not listed, and so gives None.
    """
    if len(text) > _MAX_CHARS:
        return None
    words = _split(text)
    kinds = _cover(words).get(len(words), set())
    return Stop(text, abandon="abandon" in kinds) if kinds - {"filler"} else None


def opens_with_stop(text: str) -> bool:
    """Whether the text's first words, taken alone, would be a stop."""
    return any(kinds - {"filler"} for kinds in _cover(_split(text[:_MAX_CHARS])).values())


def _cover(words: tuple[str, ...]) -> dict[int, set[str]]:
    """For each count of first words that listed phrases can cover, the kinds of those phrases."""
    covered: dict[int, set[str]] = {0: set()}
    for start in range(len(words)):
        if start not in covered:
            continue
        for end in range(start + 1, min(start + _LONGEST, len(words)) + 1):
            if kind := _PHRASES.get(words[start:end]):
                covered.setdefault(end, set()).update(covered[start], [kind])
    return covered


def _split(text: str) -> tuple[str, ...]:
    """Words without accents or repeated letters ("stooop"). Each Chinese character is a word."""
    plain = re.sub(r"([a-z])\1+", r"\1", " ".join(words_of(text)).translate(_UNACCENTED))
    return tuple(re.findall(r"[\u4e00-\u9fff]|[^\s\u4e00-\u9fff]+", plain))


_PHRASES = {
    _split(" ".join(words)): kind
    for kind, listing in (("filler", _FILLERS), ("pause", _PAUSE), ("abandon", _ABANDON))
    for phrase in re.split(r"[,\n]", listing)
    for words in product(*(choices.split("/") for choices in phrase.split()))
}
_LONGEST = max(map(len, _PHRASES))

"""Reads the directions, distances and angles of a text that the parser knows to be a move."""

import math
import re
import unicodedata

from text_to_num import alpha2digit

from vln_copilot_ros.language.intents import Move

_DEFAULT_DISTANCE_M = 0.5
_SMALL_DISTANCE_M = 0.2
_SMALL_TURN_DEG = 20.0
_MAX_TURN_DEG = 720.0
_DIRECTIONS = {
    "around": r"\b(?:a?round|about (?:face|turn)|u.?turn|other (?:way|direction)|opposite|"
    r"behind|vuelta|"
    r"um(?=\W*$| bitte| und)|umdrehen|wende\w*|kehrt|(?:face|look|turn) backwards?)\b"
    r"|转身|掉头|向后转|转过",
    "left": r"\b(?:left|lef|(?:anti|counter).?clockwise|izquierda|links)\b|左",
    "right": r"\b(?:right(?! (?:now|away|a?round))|rigth|rihgt|clockwise|derecha|rechts)\b|右",
    "back": r"\b(?:back(?:w\w+|up)?|revers\w+|retreat|atr[aá]s|retroced\w+|zur[uü]e?ck\w*|"
    r"r[uü]e?ckw\w+|hinten)\b|后|退",
    "forward": r"\b(?:fo\w{1,2}wa\w+|fwd|ahead(?! and)|straight(?! away)|advance|closer|nearer|"
    r"adelante|avan[zc]\w+|recto|vor|vorw\w+|vorne?|geradeaus)\b|前|直走",
}
_DIRECTION = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _DIRECTIONS.items()))
_METRES = {
    r"cm|[cz]ent[ií]met\w+|厘米|公分": 0.01,
    r"mm|mill?[ií]met\w+|毫米": 0.001,
    r"km|kil[oó]met\w+|公里": 1000.0,
    r"miles?": 1609.344,
    r"m|met(?:re|er|ro)[sn]?|米": 1.0,
    r"f(?:oo|ee)?t": 0.3048,
    r"inch(?:es)?": 0.0254,
    r"yards?": 0.9144,
    r"steps?|paces?|pasos?|schritte?|步": 0.5,
}
_DEGREES = {r"deg\w*|grados?|grad|度|°": 1.0, r"turns?|circles?|spins?|times|圈": 360.0}
# Spoken amounts that are not plain numerals, in the order in which they are rewritten.
_AMOUNTS = {
    r"\b1 80\b": "180",
    r"\b3 60\b": "360",
    r"(?<=\d),(?=\d{1,2}\b)": ".",
    r"\ba (?=\d)": "",
    r"\b(?:an?|einen?) (?=met|foot|yard|inch|step|pace|schritt|cent|mile|kilo)": "1 ",
    r"\b(\d+) ?([^\W\d]+ )?(?:and a half|y medio|半)": r"\1.5 \2",
    r"\b(?:anderthalb|eineinhalb)\b": "1.5",
    r"\b(?:half(?: of)?(?: an?| 1)?|medio|halben?)\b|半": "0.5",
    r"\b3 quarters?(?: of)?(?: an?| 1)?\b": "0.75",
    r"\bquarter(?: of)?(?: an?| 1)?\b": "0.25",
    r"\bcouple(?: of)?\b": "2",
    r"\bfew\b": "3",
    r"\b(?:full|complete|whole)\b": "1",
}
_SMALL = re.compile(
    r"\b(?:bit|little|touch|tad|smidge\w*|slight\w*|inch|nudge|poco|etwas|bisschen|stück)\b|点"
)
_CLAUSE_END = re.compile(r"\b(?:and|then|y|luego|und|dann)\b|然后|再|[,;\uff0c]")
_TURNING = re.compile(r"\b(?:turn|rotate|spin|pivot|gira|dreh|do|make|pull (?:180|360))|转")


def read_moves(text: str, language: str) -> list[Move]:
    """The moves in order, or none if a turn is over two circles. A turn, then a drive, is one."""
    moves: list[Move] = []
    plain = _write_numbers(text.lower(), language)
    clauses = _CLAUSE_END.split(plain)
    if sum(bool(_DIRECTION.search(c)) for c in clauses) < 2 and not re.search("and|then", plain):
        clauses = [plain]  # As in "forward, two metres".
    for clause in clauses:
        forward_m, turn_deg = _read_clause(clause)
        if abs(turn_deg) > _MAX_TURN_DEG:
            return []
        if forward_m and not turn_deg and moves and not moves[-1].forward_m:
            moves[-1] = Move(text, forward_m, moves[-1].turn_rad)
        elif forward_m or turn_deg:
            moves.append(Move(text, forward_m, math.radians(turn_deg)))
    return moves


def _read_clause(clause: str) -> tuple[float, float]:
    """Metres forward, and degrees to the left."""
    directions = {match.lastgroup for match in _DIRECTION.finditer(clause)}
    metres, degrees = _measure(clause, _METRES), _measure(clause, _DEGREES)
    bare = _measure(clause, {"": 1.0}) if metres is None and degrees is None else None
    small = _SMALL.search(clause)
    if directions >= {"left", "right"} or directions >= {"forward", "back"}:
        return 0.0, 0.0
    is_turn = degrees is not None or (bare and _TURNING.search(clause))
    if is_turn or directions & {"left", "right", "around"}:
        usual = 180.0 if "around" in directions else _SMALL_TURN_DEG if small else 90.0
        turn = next(angle for angle in (degrees, bare, usual) if angle is not None)
        forward = -(metres or 0.0) if "back" in directions else metres or 0.0
        return forward, -turn if "right" in directions else turn
    if not directions and metres is None:
        return 0.0, 0.0
    usual = _SMALL_DISTANCE_M if small else _DEFAULT_DISTANCE_M
    forward = next(length for length in (metres, bare, usual) if length is not None)
    return -forward if "back" in directions else forward, 0.0


def _measure(clause: str, units: dict[str, float]) -> float | None:
    for unit, size in units.items():
        pattern = rf"(\d{{0,9}}\.?\d{{1,9}})[ -]*(?:more |small |big )?(?:{unit})(?![a-z\d])"
        if match := re.search(pattern, clause):
            return float(match[1]) * size
    return None


def _write_numbers(text: str, language: str) -> str:
    if language == "zh":
        text = re.sub(r"一[点下]", "点", text)
        text = re.sub(r"[一二两三四五六七八九十百]+", lambda m: f" {_read_chinese(m[0])}", text)
    else:
        text = alpha2digit(text, language, 0)
    for spoken, written in _AMOUNTS.items():
        text = re.sub(spoken, written, text)
    return text


def _read_chinese(numeral: str) -> int:
    total = digit = 0
    for value in (int(unicodedata.numeric(char, 2)) for char in numeral):  # Unicode lacks 两.
        if value >= 10:
            total += (digit or 1) * value
        digit = value if value < 10 else 0
    return total + digit

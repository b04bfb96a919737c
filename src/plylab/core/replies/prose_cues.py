"""The English that tells a chosen move from one that is merely mentioned.

Patterns that end in `$` are tried on the part of a sentence before a move, and `..._AFTER` on what
follows it. Both are cut to a fixed length first.
"""

import re


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_QUALITY = (
    r"(?:my|our|the|final|best|chosen|selected|next|recommended|correct(?:ed)?|new|revised"
    r"|strongest|only|legal|chess|first|most \w+|san|uci|winning|right)"
)
_NOUN = r"(?:move|answer|choice|decision|selection|pick|verdict|conclusion|bestmove|san|uci)"
_LEAD = r"""[ "'(\[]*(?:\d{1,3} ?\.{1,3} ?|\.\.\. ?)?(?:(?:the |my |a )?(?:move )?)$"""
_ADVERB = (
    r"(?:will|shall|must|should|would|am|have|going to|to|now|just|simply|therefore|thus|finally"
    r"|instead|actually|definitely|still|rather|decided?|choose|think I(?:'ll| will| should)?)"
)
_VERB = (
    r"(?:play(?:ing)?|cho(?:ose|se|osen|osing)|pick|select(?:ed)?|prefer|recommend|suggest|meant?"
    r"|go(?:ing)?(?: with| for)?|opt(?:ing)? for|(?:settled?|decided?) on|stick(?:ing)? with"
    r"|(?:respond|reply|answer|continue|open|start|recapture|capture|take|block|develop|defend"
    r"|protect|decline|accept|meet|counter|retreat|promote)(?: [\w.]+){0,4} with"
    r"|(?:take|capture|recapture|promote|develop|push|move|retreat|castle)(?: \w+){1,5}:"
    r"|mov(?:e|ing)|push|advance|develop|bring|retreat|make)"
)
_LABEL = rf"(?:{_QUALITY}[ _]?){{0,4}}{_NOUN}(?: ?\((?:san|uci)\)| in (?:san|uci))?"
_SIDE = r"(?: (?:for|as) (?:white|black))?"

LABEL = _cue(
    rf"""(?:^[\W\d]{{0,8}}|[,:;] |\b(?=my |final )){_LABEL}{_SIDE}"""
    r"""["']?(?: ?[:=]| -| —|(?<=bestmove))"""
    rf"(?: I(?:'ll| will)? {_VERB}| play)?{_LEAD}"
)
EMPTY_LABEL = _cue(
    r"(?m)^\W{0,4}(?:my |final |best |chosen ){0,2}(?:move|answer) ?: ?(\w[^\n]{0,15})$"
)
HEADING = _cue(rf"(?m)^[# ]{{0,8}}({_LABEL}) ?\n")
DECLARES = _cue(
    rf"(?:(?:\b(?:I|we)(?:'ll|'m|'ve|'d)?|\blet's|\blet me)(?: {_ADVERB}){{0,4}} {_VERB}"
    rf"|(?:^|[,:] |\bso )(?:play(?:ing)?|going with|go with)|^move"
    rf"|\b(?:white|black) (?:plays|should play|moves)"
    rf"|\b(?:(?:my|the|our) {_NOUN}|my (?:reply|response)|(?:best|final"
    rf"|strongest|chosen|correct(?:ed)?"
    r"|right|only legal)"
    rf" (?:{_NOUN}|option|continuation|reply|response)|best|strongest"
    r"|the move I(?:'ll| will)? (?:choose|play|pick))"
    rf"{_SIDE}(?: here| now| in this position)?{_SIDE} (?:is|will be|would be|has to be)"
    r"(?: clearly| therefore| simply)?(?: to(?: play)?)?"
    r"|\bmake (?:that|it)|\bcorrection|\bbetter(?: is|:)"
    rf"|(?:选择|我)[走下]?)[:,]?{_LEAD}"
)
DECLARES_WORDS = _cue(rf"(?:\b(?:I|we)(?:'ll|'m)?|\blet's)(?: {_ADVERB}){{0,4}} $")
DECLARES_AFTER = _cue(
    r" (?:it is[.!]|is (?:clearly |therefore )?(?:my (?:final )?(?:move|choice"
    r"|pick|answer)|the move[.!]"
    r"|(?:the )?(?:best|strongest)(?: move| choice| option)?(?: here)?(?:[.!,:]|$| because)))"
)
# What comes before a move that is not being played now.
NEGATED = _cue(
    r"(?:\b(?:not|never|cannot|avoid\w*|reject\w*|instead of|rather than|than|over|except|without"
    r"|ruled? out|neither|nor)\b|n't\b|不)(?:(?!\b(?:so|but|therefore)\b|, (?:I|my|the)\b)[^;—])*$"
)
ELSEWHERE = _cue(
    r"\b(?:if|unless|when|once|whether|suppose|supposing|in case|next(?! move)|later|then"
    r"|afterwards|usually|normally|earlier|previous(?:ly)?|example|e\.g|format|such as"
    r"|eventually|alternativ\w+|initially|originally|at first|instinct|wanted|was going"
    r"|otherwise|candidates?|options|legal moves|played|last|history|threat\w*|expect\w*|predicted"
    r"|said|says|you|your|opponent\w*|they|he|she|follow\w*|prepar\w+|plan\w*|intend\w*|second"
    r"|after|against|before I|why (?:would|should)|people|some players|disagree)\b"
)
# A clause such as "Since you played e5," sets the scene for the choice that follows.
SCENE = _cue(r"^.*(?:, |; | — | - )(?=(?:so|therefore)\b)|^.*\b(?:so|therefore)\b")
PAST_SCENE = _cue(
    r"^\W*(?:since|as|because|now that|given|after (?:careful|consider|weigh|analy|some"
    r"|review|evaluat|compar|think)|of |among |from )[^,]*,"
)
LATER_AFTER = _cue(
    r" ?,? ?(?:next\b(?! to)|later|soon|afterwards|eventually|in reply|only (?:if|after)|if\b"
    r"|unless|on the next|at some point|in (?:a|the) (?:few|future)|was (?:just )?played)"
)
HEDGE = _cue(
    r"\b(?:maybe|perhaps|might|could|may|possibly|either|consider\w*|tempt\w+|what about"
    r"|how about|unsure|not sure|torn|hmm+"
    r"|let me (?:think|check|see|look|analy\w+)|let's (?:see|look|think))\b"
)
HEDGE_AFTER = _cue(r",? \(?(?:perhaps|maybe|possibly)(?:[,.?)]|$| (?:and|then|or)\b)")
# The last words of a text that stops while it is still weighing things up.
TRAILS_OFF = _cue(
    r"\b(?:whether|if|unless|or|then|maybe|perhaps|let me (?:see|think|check))(?:,|\.\.\.)?$"
)
CONTRAST = _cue(r"\b(?:but|however|though|although|yet|except|unfortunately)\b")
FAULT = _cue(
    r"\b(?:illegal|not (?:legal|possible|good|allowed|available|an option)|impossible|blunders?"
    r"|mistake|bad|fails?|loses|hangs|drops|pinned|wrong|too \w+|blocked|worse|dubious|premature"
    r"|rejected|terrible|poor|refuted|can't|cannot|doesn't work)\b"
)
# What may follow a move that opens a sentence, if that sentence is to count as playing it.
COMMENDS_AFTER = _cue(
    r"[\"')]?(?: ?[.!:(—]|, (?:\w+ing|because|since|to|with|of course|which \w+s)\b| - |$"
    r"| (?:because|since|as it|to|with|seems best|looks (?:best|good))\b"
    r"| (?:develop|control|attack|defend|protect|keep|win|fork|pin|mate|checkmate|deliver|secure"
    r"|support|prepare|claim|grab|stake|take|capture|recapture|seize|gain|challenge|maintain|save"
    r"|strike|fight|solve|hold|get|bring|put|activate|improve|preserve|regain|force|end)s\b"
    r"| is (?:an? |the )?(?:most )?(?:good|strong|solid|natural|principled|mate|checkmate|forced"
    r"|only|winning|best))"
)
SQUARE_AFTER = _cue(
    r"[ -](?:square|pawn|knight|bishop|rook|queen|king|outpost)\b|'s"
    r"| (?:is|are|was|looks|remains) (?!(?:the |a |my )?(?:best|strong|good|solid|move|natural))"
)
RETRACTS = _cue(
    r"\b(?:(?<!can )(?<!to )wait(?=[,.!:—]| -| no)|hold on|hang on|oops"
    r"|scratch that|strike that|never mind"
    r"|on (?:second thoughts?|reflection)|changed? my (?:mind|answer|move)|correction|corrected"
    r"|I meant?|my mistake|disregard|ignore (?:that|the above)|reconsider\w*"
    r"|hmm+|I take (?:that|it) back|that (?:does not|doesn't|won't) work|see what happens"
    r"|(?:that|this|it|which)(?: move)?(?:'s| is| was| would be) (?:actually )?(?:illegal|not legal"
    r"|wrong|a (?:blunder|mistake))|(?:that|this) (?:hangs|loses|blunders|drops)|I resign)\b"
    r"|(?<!\w )\bno[,!.]|\bactually,? no\b"
)
CORRECTS = _cue(
    RETRACTS.pattern + r"|\b(?:actually|instead(?! of)|sorry|revised|make that)\b"
    r"|\b(?:better|stronger|final)(?: \w+)? ?:|(?<!\w )\b(?:even )?(?:better|stronger)\b"
)
UNDECIDED = _cue(r"\b(?:(?:pick|choose|take|play) (?:either|whichever)|you (?:choose|decide))\b")
GIVES_UP = _cue(r"\b(?:I (?:resign|offer a draw|accept the draw|claim a draw)|resigns)\b")

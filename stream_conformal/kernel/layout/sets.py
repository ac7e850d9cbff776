"""The records of classifiers."""

from .base import FLOAT, INT, record

CUSTOM, COMPLEMENT, CUMULATIVE = range(3)
"""The formulas: scores that Python supplies, those of `LAC`, and those of `APS` and `RAPS`."""

LEADING = 10
"""The classes of a case that are calibrated one by one. If there are more, the last is the rest."""

FEATURES, STAGES, RISK_BINS = 12, 3, 64

SETS = record(
    formula=INT,
    penalty=FLOAT,
    free=INT,
    randomised=INT,
    by_class=INT,
    allow_empty=INT,
    max_error=FLOAT,  # or 0 for no decisions
    advises=INT,  # whether it calibrates probabilities or makes decisions
    # The case in hand.
    rows=INT,  # the address of the table that `sets.case` describes
    row_size=INT,
    count=INT,  # of its classes
    top=FLOAT,  # its largest probability
    size=INT,  # of its set
    is_open=INT,
    decision=INT,  # a column, or -1
    threshold=FLOAT,  # the value already written to the first `filled` of its thresholds
    filled=INT,
    # Working space for calibration.
    features=(FLOAT, (LEADING, FEATURES)),
    vectors=(FLOAT, (3, FEATURES)),
    expected=(FLOAT, LEADING),
    stages=(FLOAT, (STAGES, LEADING)),
)

LESSON = record(
    label=FLOAT,  # the number of the class that came true, once it is known
    choice=FLOAT,  # that of the likeliest class, or 0 if the model named none
    risk=FLOAT,  # the chance that the choice is wrong
    decided=FLOAT,
    count=FLOAT,
    classes=(FLOAT, LEADING),  # their numbers, with 0 for the rest
    given=(FLOAT, LEADING),  # their probabilities from the model, and from each stage of the map
    stages=(FLOAT, (STAGES, LEADING)),
)
"""What waits at the end of a prediction's memo, for calibration and decisions to learn from."""

MAP = record(
    curve=(FLOAT, FEATURES),
    doubt=(FLOAT, (FEATURES, FEATURES)),  # the curve's covariance, all zeros until the first label
    gains=(FLOAT, STAGES),  # fading sums: how far each stage's move pointed towards the label,
    moves=(FLOAT, STAGES),  # and its square
    weights=FLOAT,  # how many are in the table
)

LEDGER = record(
    labels=FLOAT,
    decisions=FLOAT,
    debt=FLOAT,  # wrong decisions, less `max_error` for each decision
    excused=FLOAT,  # the debt with which the last pause ended
    pauses=FLOAT,  # since it was last out of debt
    paused_for=FLOAT,  # labels
    reach=FLOAT,  # a case is decided if its risk falls below this position among the bins
    cases=(FLOAT, RISK_BINS),  # fading sums, by risk
    risks=(FLOAT, RISK_BINS),
    errors=(FLOAT, RISK_BINS),
)

ADVICE = record(map=MAP, ledger=LEDGER)
"""The start of a group's `advice`. The table of `sets.weights` follows."""

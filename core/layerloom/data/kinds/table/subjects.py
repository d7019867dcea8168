"""The words for those whom samples are taken from. One's samples must stay in one part."""

# These are never kinds of something, as an animal or a subject at school can be.
PEOPLE = "patient|participant|volunteer|proband|subj|u?subjid|ptid|patid|mrn"
INDIVIDUALS = (
    f"{PEOPLE}|subject|person|individual|donor|speaker|user|customer|student|animal|mouse|rat"
    "|specimen"
)
PIECES = "tile|patch|slice|crop|frame|aug"  # of one slide, scan or film
NUMBERED_INDIVIDUAL = rf"(?<![a-z])({INDIVIDUALS}|sub|case|slide)[ _-]?(id[ _-]?)?[a-z]{{0,3}}\d+"

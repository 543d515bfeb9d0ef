"""The cues of a lasting self-report in English. Patterns see lower case and no contractions."""

import re

from ...model import Topic
from .everyday import has_unfamiliar_word
from .scoring import (
    ABOUT_THE_SPEAKER,
    DECISIVE,
    FRAME,
    HINT,
    LASTING,
    PERSONAL,
    TERM,
    Cue,
    Language,
)

_CLAUSE_START = r"(^|[,;:(] ?|\b(?:and|but|so|btw|fyi) )"
_ADDRESSEE = re.compile(r", [A-Z][a-z]{1,12}(?=[.!?]{1,3}$)")
_REWRITES = (
    (r"[’‘`´]", "'"),
    (r"\s[-–—]+\s|[–—]", ", "),
    (r"[-\s*_]+", " "),
    (r"\bcan(?:'?t| not)\b", "cannot"),
    (r"\bwon'?t\b", "will not"),
    (r"\b(do|does|did|is|are|was|have|has|had|must|should|could|would)n'?t\b", r"\1 not"),
    (r"\bi'?m\b", "i am"),
    (r"(?:'|(?<=\bi))ve\b", " have"),
    (r"'re\b", " are"),
    (r"'ll\b", " will"),
    (r"'d\b", " would"),
    (r"\b(it|that|he|she|there|here|what|who|how)'s\b", r"\1 is"),
    (r"'s (?=(?:got|been|had)\b)", " has "),
    (r"'s (?=(?:an?|on|in|not|only)\b)", " is "),
    # Adverbs come between a subject and its verb, and say nothing of the kind of statement.
    (
        r"\b(?:really|actually|also|just|currently|basically|literally|unfortunately|honestly"
        r"|kinda|simply|totally|definitely|absolutely|technically|officially|very|super|both) ",
        "",
    ),
    (r"\b(i|we|am|are|have) (?:still|now|recently|already|finally|generally|mostly) ", r"\1 "),
    (r"\b(have|has) got\b", r"\1"),
    (r"^(?:(?:well|oh|ok|okay|ugh|lol|ngl|tbh|um|anyway|sorry)\b[, ]+){1,4}", ""),
    # A dropped subject is put back.
    (_CLAUSE_START + r"(?=been |had to |never (?:learn|been|had))", r"\1i have "),
    (_CLAUSE_START + r"(?=cannot |am |have (?:an? |no |to |had |been ))", r"\1i "),
    (
        r"^(?=(?:got|work|live|gave up|quit|lost|only have|do not (?:eat|drink|drive|own)) )",
        "i ",
    ),
    (r"^(?=(?:on|off|taking|not allowed|unable|working|living|raising|caring) )", "i am "),
)


def _normalise(sentence: str) -> str:
    sentence = _ADDRESSEE.sub("", sentence.strip()).lower()
    for pattern, replacement in _REWRITES:
        sentence = re.sub(pattern, replacement, sentence)
    return sentence


_CLASSES = {
    "i": "i | we",
    "am": "i am | we are | i have been | we have been | i have always been",
    "my": "my | our",
    "n": r"""\d[\d,.]{0,9}k? | one | two | three | four | five | six | seven | eight | nine
        | ten | eleven | twelve | \w{3,5}teen
        | (twen|thir|for|fif|six|seven|eigh|nine)ty( \w{3,5})?""",
    "span": "(year|yr|month|decade|week|wk)s?",
    "day": "(mon|tues|wednes|thurs|fri|satur|sun|week)day | weekend",
    "clock": r"""\d\d?([:.]\d\d)? ?[ap]\.?m | \d\d?:\d\d | noon | midnight | sun(down|set|rise)
        | dark | dusk | dawn | <n> o'clock""",
    "amount": r"""(?<=[$£€¥₹])<n>
        | <n> (dollars|bucks|euros?|pounds|quid|grand|usd|eur|gbp|rupees | yen | hundred
        | thousand) | \d+k""",
    "child": """sons? | daughters? | kids? | kiddos? | child | children | bab(y|ies) | toddlers?
        | newborn | infant | twins | triplets | teenagers? | teens? | boys | girls
        | little ones? | (grand|step) ?(sons?|daughters?|kids?|child|children) | youngest
        | eldest | oldest | preschooler | <n> (year|month|week|yr) olds?""",
    "pet": r"""dogs? | cats? | pupp(y|ies) | pups? | kittens? | pets? | rabbits? | bunn(y|ies)
        | birds? | parrots? | budgies? | cockatiels? | horses? | hamsters? | guinea pigs?
        | ferrets? | hens | chickens | goats | tortoises? | turtles? | snakes? | geckos?
        | reptiles? | aquarium | \w*hounds? | terriers? | retrievers? | labradors? | spaniels?
        | \w*doodles? | beagles?""",
    "kin": """<child> | wife | husband | spouse | partner | fianc[eé]e? | (girl|boy)friend
        | mother | father | m[ou]m | dad | parents? | grand(ma|pa|mother|father|dad|parents)
        | gran | nan | brother | sister | (room|house|flat)mate | household | niece | nephew
        | in laws?""",
    "ward": r"<my> (\w+ ){0,3}(<kin>|<pet>)('s)?",
    "outsider": """friends? | buddy | co ?workers? | colleagues? | neighbou?rs? | cousin
        | celebrity | character | protagonist | hero(ine)? | villain | someone | somebody
        | people | guy""",
    "part": """knees? | hips? | (?<=my )back | (?<=bad )back | spine | discs? | shoulders?
        | ankles? | wrists? | legs? | arms? | joints? | lungs? | heart | eyes? | eyesight
        | vision | ears? | (?<=my )hearing | skin | stomach | gut | bowel | bladder | neck
        | feet | foot | nerves? | ligaments? | acl | bones?""",
    "authority": r"""doctors? | docs? | dr | gp | \w+(ologist|iatrist|ician) | surgeon | physio
        | therapist | dentist | midwife | dietitian | nutritionist | specialist | consultant
        | vet | pharmacist | lawyer | solicitor | attorney | judge | court | landlord | landlady
        | lease | hoa | employer | contract | insurer | insurance | rabbi | imam | priest
        | sponsor""",
    # The shapes of medical, pharmaceutical and occupational words that no list could hold.
    "ailment": r"""\w{2,}(itis|a?emia|a?emic|osis|iasis|opathy|algia|plegia|plegic|phobia|phobic
        | lepsy | leptic | ectomy | ostomy | otomy | plasty | trophy | plasia | lexia | lexic
        | rexia | phasia | phagia | praxia | calculia | cardia | thmia | pnoea | pnea | somnia
        | philia | phrenia | paresis | opia | uria | acusis | thyroid(ism)? | tension
        | [cnhl]oma)(?<!empathy)(?<!sympathy)(?<!nostalgia)(?<!diploma)(?<!utopia)(?<!ethiopia)
        (?<!oklahoma)""",
    "drug": r"""\w{2,}(pril|sartan|olol|statin|formin|azole|cillin|mycin|cycline|oxacin|[ui]mab
        | inib | oxetine | [ai]pine | azepam | zolam | opram | aline | tyline | triptan
        | gliptin | flozin | glutide | parin | farin | xaban | gatran | semide | thiazide
        | [io]sone | olone | oxine | tinoin | codone | adone | idone | profen | pentin | gabalin
        | trexate | [oia]vir | igine | acetam | phenidate | amine | terol | grel | purinol | fen
        | limus | sporine?)(?<!examine)(?<!adrenaline)(?<!alpine)(?<!famine)""",
    "trade": r"""\w{4,}(ist|ician|ographer|smith|keeper|wright) | engineer | operator
        | translator | nurse | doctor | teacher | driver | pilot | chef | lawyer | attorney
        | officer | student | surgeon | midwife | accountant | attendant | assistant | worker
        | manager | developer | programmer | farmer | (fire)?fighter | (para)?medic | soldier
        | veteran | guard | mechanic | plumber | welder | carpenter | contractor | consultant
        | analyst | professor | trucker | clerk | judge | cop""",
    # Heads of "I am a ..." and "I have ..." that appraise or belong to the moment.
    "passing_noun": """bit | little | lot | fan | believer | sucker | mess | person | lover
        | part | beginner | blast | ball | idea | ideas | question | questions | feeling | plan
        | plans | time | fun | chance | look | thought | thoughts | goal | goals | dream
        | dreams | photos? | pics? | pictures? | news | way | day | week | moment | doubt
        | doubts | clue | problem | go | try | chat | talk | couple | few | bunch | ton | tons
        | lots | friends? | passion | story | stories | memories | hope | faith | result
        | matter | whole | team | reminder | options? | suggestion | favou?rite | meeting
        | surprise | gift | thing | things | stuff | ai""",
    "passing_verb": """know | think | believe | imagine | wait | thank | understand | get | mind
        | care | want | wanna | remember | recall | decide | agree | say | tell | help | stop
        | seem | feel | mean | like | love | need | see (why|how|what|it|the|a|any) | figure
        | find | even | express | describe | explain | resist | forget | guess | suppose
        | expect | regret | let | admit | give | thought | knew | realize[d]? | realise[d]?
        | ask | try | keep | make | be | been | share | show | check | appreciate | hope | quite
        | blame | deny | stress | choose | pick | (do|have) (it|that|this) | look | learn | put
        | enjoy | come | recommend | wish""",
    "ask": r"""(what(?! with)|how|why|where|which(?! means| is)|who(?! i))
        | (is|are|does|should) (?!not)\w+ | (can|could|would|will|do|did) (you|i) | while you
        | write | explain | convert | translate | summari[sz]e | suggest | recommend
        | (tell|give|show|help|find|remind) me | list | add | make | fix | tidy | draft
        | rewrite | try | check | plan | describe""",
    "task": """code | bug | error | exception | script | function(?= (that|returns|is)) | query
        | file | files | server | database | api | variable | python | javascript | sql | app
        | repo | branch | commit | tests | array | column | spreadsheet | draft | essay | button
        | component | paragraph | rows | table | link | slides? | output | config | compiler?
        | deploy | install(ing)?""",
    "function": """an? | the | to | it | this | that | these | those | some | any | my | your
        | our | his | her | their | them | him | you | me | so | such | not | no | all | one
        | more | much | many | in | on | at | for | with | of | up | out | off | over | back
        | into | about | as | and | but | or | another | other | enough | something | nothing
        | everything | here | there""",
    "end": r"(?= ?([,.;:!?()]|$)| (and|but|so|which|since|for|in|at|on|with|by|from|who|i)\b)",
    "rest": r"( (?!(i|we|my|our|but|because|since)\b)[\w']+){0,14}",
}

_UNASSERTED = (
    # Figures of speech.
    r"""cannot (wait|believe|imagine|thank|get enough|stop \w+ing|help|go wrong|beat|agree)
        | allergic to (mornings?|mondays?|work|drama|nonsense|bullshit|meetings) | addicted to
        | (gave|give|giving|gives) me (a heart attack|a headache|life|anxiety)
        | sick (of|and tired) | (like|is|was|my|of|as) (a )?therapy | blind (spot|date)s?
        | (have|got) (to say|to admit) | (have|got) (your|my|each other's) backs?
        | on (my|the) way | never (forget|give up) | keep (going|it up)
        | since (we|our|you|then) | hearing (from|that|about|you) | hip hop
        | (always )?here (for|to) | spend(ing)? (\w+ ){0,2}time
        | pa(ys?|id|ying) off(?! (my|an?|the|our)\b) | (broke|breaks) (down|my heart)
        | hard work | peace of mind | for (fun|a while) | when (i|we) have | (am|are) off to
        | on the (same page|right track) | (my|our) (whole )?hearts?(?! (condition|problem|is
        | failure|med|surg|valve|rate|dis|att))
        | (gotta|have to|got to|need to|must) (go|run|dash)(?! \w)
        | (leap of|have|keep the) faith | thank god | oh my god
        | (as|when i was|since i was) a (little )?(kid|child) | long time no \w+
        | no (worries|way | problem|matter|doubt|idea|wonder|prob|biggie|rush|pressure)
        | feel free | mental health""",
    # Suppositions and wishes.
    r"""(if (i|we) (were|was|had|ever|became|got)|what if|suppose|imagine|pretend|let's say
        | i wish | hypothetically | role ?play | act as)( [\w']+){0,14}""",
    r"""(i|we) (want|hope|would love|would like|dream|plan) (to (be|become|get|have|adopt)
        | of)<rest> | (thinking (of|about)|considering) \w+ing<rest>""",
    # The listener, or someone outside the household, as subject.
    """(you (are|have|were|had|must|cannot|do not|seem|look|sound)(?! to know)|(are|do|have
        | did) you(?! know) | your)<rest>""",
    r"(my|a|an|the|this|some|many|most) (\w+ )?<outsider>('s \w+)? (is|are|has|have|was|who)<rest>",
    # A subject that is being read or written about.
    """(article|essay|book|story|poem|paper|report|documentary|podcast|movie|film|novel
        | post)s? (about|on)<rest>""",
)

_WHO = (
    Cue(
        ABOUT_THE_SPEAKER,
        PERSONAL,
        None,
        # So is "vegan here": a sentence that asks nothing, defines nothing and names nobody else.
        r"""i | my | we | our | (?<!tell )(?<!give )(?<!show )me | mine | us | the (\w+ )?(wife
        | husband|<child>|<pet>|<authority>|biopsy|scan|mri|bloodwork|labs|settlement|bank
        | house) | here(?=,|\W*$) | there is | upstairs | downstairs | ^(?!(<ask>|he|she|they|it
        | that|this|keep|let|you)\b)(?!(\w+ ){1,3}(is (an?|the)|are|was|were|can|may
        | has been)\b)\w+""",
    ),
    Cue(
        "a state of the speaker or a ward",
        1,
        None,
        r"""<am> | <i> (have|live|work|use|wear|keep|take|get|need|own|run|follow|rely|pay)
        | (<my> (\w+ ){1,3}|he |she )(is|are|has|have|needs|gets|takes|lives|uses)
        | (with|given|because of|due to) <my>""",
    ),
)

_ASPECT = (
    Cue(
        "duration",
        LASTING,
        None,
        r"""since \w+ | for (the (last|past|next) |over |about |almost |another )?
        (<n> |a |many |several )?<span> | <n> (more )?(years|decades)(?! ago)
        | and counting | at a (time|stretch) | <n> <span> (now|in|out|sober|clean)
        | for (life|good) | lifelong | (all|whole|rest of) (of )?(my )?life | permanent(ly)?
        | long term | from birth | born with | any ?more | no longer | these days | nowadays
        | from now on | until (next|further|\w+ber) | indefinitely | ongoing | used to
        | ever since | growing up | runs in (the|my) family | always (have|has|been)""",
    ),
    Cue(
        "habit",
        LASTING,
        None,
        r"""(every|each) (other |single )?(<day>|day|night|morning|evening|week|month|<n>)
        | (<day>)s | daily | nightly | weekly | monthly
        | (once|twice|times|days|nights|hours) (a|per) \w+ | (a|per) (day|week|month) | whenever
        | every time | at all times | at night | full time | always | usually
        | every (few|<n>) \w+ | every (year|quarter|term)
        | (some|most) (days|nights|weeks|months) | <span> (on|off) | (i keep|keeps) \w+ing
        | now(?=\W*$)""",
    ),
    Cue(
        "no exceptions",
        LASTING,
        None,
        """strict(ly)? | severe(ly)? | at all | ever | never | only | no exceptions
        | non negotiable | under any | completely | deathly | badly | not even | even a
        | off limits | zero""",
    ),
    Cue(
        "told so as to be remembered",
        HINT,
        None,
        """(keep|bear) in mind | fyi | heads up | for (context|the record|reference|future)
        | (please )?note that | so you know | should (know|mention) | remember(,| that| i| my)
        | be aware | btw | by the way | in case it | do not forget | what with | seeing as
        | given (that|my|i)""",
    ),
    Cue(
        "a consequence drawn",
        LASTING,
        None,
        r"""so (no|nothing|please|keep|avoid|skip|do not|anything|everything|i (cannot|need
        | have to | do not|avoid|am not|only|never)) | which (means|rules|limits) | rules? out
        | (is|are) out | (because of|due to|on account of|thanks to|with) (my|our)
        | for \w+ reasons""",
    ),
)

_LIMITS = (
    Cue(
        "inability",
        FRAME + 1,
        None,
        r"""(<i>|<ward>|he|she) (\w+ly |still )?(cannot|can (only|barely|hardly|no longer
        | never))(?! <passing_verb>\b) \w+ | (unable|not able) to
        | never (learn(ed|t)|got) (how )?to
        | <i> (struggle|have (trouble|difficulty|a hard time)) (to|with|\w+ing)
        | (hard|difficult|impossible|painful|a problem|a struggle) for me | i do not know how to
        | cannot (tell|distinguish) ~(from|apart)""",
    ),
    Cue(
        "a faculty or a food ruled out",
        DECISIVE,
        None,
        r"""(<i>|<ward>|he|she) (\w+ly |still )?(cannot|can (only|barely|hardly|no longer)
        | do not|never | does not|no longer|will not|must not|should not) (eat|drink|drive|swim
        | walk|hear|lift | climb|kneel|bend|swallow|chew|digest|tolerate|touch|fly|smoke|speak
        | own|consume|afford | smell|taste|travel|ride|gamble|wear|breathe|stomach|(stand
        | sit) (for|up|long|more) | be (around|near|in|left|out|exposed)|(read|see|use|take|work
        | handle|leave)(?! (it|this|that | why|how|what|the|any)\b))""",
    ),
    Cue(
        "abstention",
        FRAME + 1,
        None,
        r"""(<i>|<ward>) (do not|does not|never|no longer|only|refuse to)(?! <passing_verb>\b)
        (?! \w+ed\b) \w+
        | <i> (have )?(avoid|abstain|gave up|given up|quit|stopped|cut out|swore off
        | steer clear|stay (away|off)|boycott) | <am> (off(?! to)|no longer|avoiding|cutting)
        | have not (had|touched|eaten|drunk|driven|smoked) ~(in|since|for)""",
    ),
    Cue(
        "prohibition",
        TERM,
        None,
        r"""not (allowed|permitted|supposed|cleared|eligible|authori[sz]ed|meant) to
        | forbid(s|den)? | prohibit(s|ed) | (banned|barred|disqualified)
        | (does|do|will) not (allow|permit) | (have|need|got|has|told|ordered|advised)
        ( me)? to (avoid|limit|stay (off|away|under|within
        | below|out of)|watch my|restrict|keep (my|off|away)) | must (not|avoid|never)
        | off limits | (am|are) (required|obliged|obligated|restricted|limited|bound|confined)
        | no go | no (\w+ ){1,3}(for (me|us)|allowed|in (my|our|the) (house|home|flat|building))""",
    ),
    Cue(
        "obligation",
        HINT,
        None,
        r"""(<i>|<ward>) (always |usually )?(have to|has to|must|needs? to be|gotta|requires?)
        (?! <passing_verb>\b) \w+ | (has|have|needs?) to be | must be (\w+ed|home|back|under)
        | <i> (rely|depend) on | <am> responsible for | i need(?! (an?|some|<n>|help|to)\b)""",
    ),
    Cue(
        "an authority's word",
        TERM,
        None,
        r"""<authority> (\w+ ){0,2}(said|says|told|tells|wants|ordered|orders|put|has me|advised
        | warned | banned|forbids|requires|insists|prescribed|started|switched|took me|found
        | confirmed|took | does not|will not|bans|reckons|recommended|only)
        | (doctor|doc)'?s'? orders""",
    ),
    Cue(
        "a rule for the listener",
        TERM,
        None,
        r"""(never|do not( ever)?|stop) (suggest|recommend|schedule|book|offer|mention)(ing)?
        | (always|only) (answer|reply|respond|suggest|recommend|give me|use) | call me \w+
        | my pronouns""",
    ),
    Cue(
        "a denial or restriction",
        1,
        None,
        "not | no | never | nothing | none | without | cannot | only",
    ),
    Cue(
        "a ceiling",
        HINT,
        None,
        """(more than|at most|max|maximum( of)?|up to|under|over|below|above|within|only( have)?
        | capped at|limit( is| of)?|less than|longer than|heavier than) [$£€¥₹]?<n>
        | <n> ~(max|tops) | nothing (with|over|above|that|containing|from)""",
    ),
    Cue(
        "a fixed time",
        HINT,
        Topic.CONSTRAINT,
        r"""(before|after|by|until|till|at|from|past|between) (<clock>|<n>(?= (and|to|on
        | every)\b)) | <n> to <n> | (on|every) (<day>)s | every <day> | unavailable
        | unreachable | offline""",
    ),
    Cue(
        "doing without",
        TERM,
        Topic.CONSTRAINT,
        r"""(no|not have( an?| any)?|without( an?)?|only( have)?( an?| one)?
        | not got( an?)?) (\w+ )?(car | oven|stove|hob|kitchen|fridge|freezer|microwave|internet
        | wi ?fi|smartphone|computer|laptop | elevator|lift|licen[cs]e|bank account|credit card
        | electricity|running water|printer|signal | hot plate|kettle|phone|vehicle|heating
        | washing machine|garden|yard|tv|admin rights) | off (the )?grid | walk up | metered
        | dial up | screen reader | curfew | time zone""",
    ),
    Cue(
        "home and equipment",
        HINT,
        Topic.CONSTRAINT,
        """apartment | flat | dorm | rent(al|ed|ing)? | floor | stairs | rural | remote | van
        | nearest | public transport | bus | laptop | computer | phone | linux | windows
        | mac(book)? | kitchen | oven | car | internet | commute | <i> live | english | language
        | cottage | cabin | caravan | trailer | boat | island | village | walls | landlord
        | neighbou?rs? | (room|house|flat)mates? | microwave | stove | wi ?fi | data plan
        | solar | machine | iphone | android | chromebook | miles from | altitude | abroad
        | relocate | get around | <am> based""",
    ),
)

_BODY = (
    Cue(
        "diagnosis or reaction",
        TERM + 1,
        Topic.HEALTH,
        r"""diagnos(ed|is) | allerg\w+ | intoleran\w+ | anaphyla\w+ | suffers? from
        | sensitiv\w+ to | prone to | recovering (from|\w+) | in (recovery|remission|treatment)
        | tested positive | (gives?|makes?) (me|him|her) (\w+ )?(hives|a rash|migraines?|sick
        | ill|dizzy|vomit|throw up | faint|wheeze|itch\w*|nause\w+|seizures|cramps|swell)
        | break out in | swells? (up|shut) | throat (closes|swells) | flares?( up)?
        | sets? off my | triggers? my | (do|does) not agree with me | reacts? (badly )?to
        | reaction to | (hospital|the er|a&e) if | <i> (faint|pass out|black out) | sets? me off
        | found out (that )?i (have|am) | turn(s|ed) out (i|to be)""",
    ),
    Cue(
        "the name or shape of a condition",
        TERM,
        Topic.HEALTH,
        r"""<ailment> | disease | disorder | syndrome | deficien\w+ | chronic\w* | disab\w+
        | impair\w+ | (\w+ )condition | \w*diabet\w+ | asthma\w* | cancer | tumou?r | migraines?
        | seizures? | c(o)?eliac | autis\w+ | adhd | ptsd | ocd | copd | ib[sd] | pcos | hiv
        | gerd | a ?fib | t[12]d | bipolar | depression | dementia | eczema | gout | lupus
        | vertigo | tinnitus | ulcers? | hernia\w* | reflux
        | (crohn|parkinson|alzheimer|hashimoto|raynaud|tourette)'?s? | palsy
        | type (1|2|one|two) | stage (\d|one|two|three|four) | blood (pressure|sugar|clots?)
        | cholesterol | immun[oe]\w* | autoimmune | kidneys? | liver | thyroid | pancreas
        | spleen | gall ?bladder | (a|my) stroke | heart (attack|failure|murmur|valve|problems?)
        | long covid | concussion | menopaus\w+ | neurodiver\w+ | congenital | hereditary
        | terminal(ly)? ill""",
    ),
    Cue(
        "disability, aids and treatment",
        TERM,
        Topic.HEALTH,
        r"""wheelchair | crutches | (a|my) (cane|walker|walking (stick|frame)) | mobility
        | prosthe\w+ | hearing (aids?|loss) | hard of hearing | deaf | (colou?r ?)?blind(ness)?
        | low vision | amput\w+ | paraly[sz]\w+ | pacemaker | implants? | stents? | transplant
        | dialysis | stoma | chemo\w* | radiotherapy | surgery
        | (hip|knee|valve|shoulder) replace\w+ | cpap | braille | (guide|service) dog | dentures
        | braces | (house|bed)(bound|ridden) | stutter | stammer | (left|one) handed
        | sign language | partially sighted | post op | ivf | (bad|dodgy|bum|weak|torn|slipped
        | fused|busted|wrecked|artificial|damaged) (\w+ )?<part>
        | <part> (is|are) (shot|bad|wrecked|gone|failing|fused|weak|ruined)
        | lost (my|a|an|the use | most of my) (\w+ ){0,3}(<part>|sight|smell|taste)""",
    ),
    Cue(
        "pregnancy",
        TERM,
        Topic.HEALTH,
        r"""pregnan\w+ | trimester | breast ?feeding | post ?partum
        | <n> (weeks|months) (along|gone)
        | <am> (expecting(?! (a|an|the|it|to|you)\b)|nursing|due)
        | expecting (a|our|my) (baby|first | second|third) | trying (to conceive|for a baby)
        | baby is due | gave birth | c section | i am <n> weeks | baby (arrived|came|was born)""",
    ),
    Cue(
        "sobriety",
        TERM,
        Topic.HEALTH,
        r"""sober | sobriety | teetotal\w* | alcoholic | addict(ion)? | relapse\w* | rehab | aa
        | on the wagon | <span> clean | clean (for|since) | (quit|stopped|gave up|given up
        | quitting|off( the)?) (drinking|smoking|alcohol|booze|gambling|caffeine)
        | (had|touched) a (drink|drop)""",
    ),
    Cue(
        "a lasting fear",
        TERM,
        Topic.HEALTH,
        r"""(terrified|petrified|scared|afraid|frightened|fear) of(?! (what|fail\w+|losing
        | the future)\b) | phobi\w+ | panic (attacks?|in|on|when|around)
        | (car|sea|air|motion|travel) ?sick(ness)? | (have|with|my|social|severe) anxiety""",
    ),
    Cue(
        "the body",
        HINT,
        Topic.HEALTH,
        r"""<part> | pain(ful|s)? | hurts? | injur\w+ | hospital | clinic | symptoms? | illness
        | medical | doctor | therap(y|ist) | treatment | operation | blood | rash | dizzy
        | headaches? | attacks? | infections? | broke(n)? | fractur\w+ | anxiety | removed
        | \w+ologist | levels | bleed\w* | pass(ed|ing)? out | faint\w* | collaps\w+ | swell\w*
        | swollen | itch\w* | hives | wheez\w+ | nause\w+ | vomit\w* | numb | limp | scars?
        | throat | teeth | jaw | chest | brain | muscles? | tendons? | arter(y|ies) | veins?
        | colon | sinus\w* | biopsy | scans? | mri | x ray | ultrasound | check ?ups?
        | specialist | physio\w* | genes? | genetic | hormon\w+ | iron | glucose | a1c | bp
        | breath(e|ing|less) | fatigue | cramps? | sick | ill | icu | ambulance | fits
        | episodes | relapse | glasses | contacts | lenses | subtitles | captions | \w+chair
        | scooter | ramps? | step free | sunlight | pollen | latex | stings? | dust | mou?ld
        | weigh | bmi | overweight | underweight | sleep | wrecks? me | kills? me | bump
        | surgeon | vertebra[el]? | skull | spinal | replaced | snapped | tore | sprain\w*
        | (a|my) (cast|sling|brace|splint|boot)
        | (makes?|gives?) (me|my)(?! (feel|so|think|want|happy|smile|laugh|hope|day|reali\w+)\b)""",
    ),
    Cue(
        "medicine",
        TERM,
        Topic.MEDICATION,
        r"""<drug> | prescri\w+ | medicat\w+ | meds | pills? | tablets | \d+ ?(mg|mcg|iu|units)
        | insulin | inhaler | epi ?pen | injections? | infusions? | thinners? | blockers?
        | inhibitors? | dos(e|age) | anti ?(depress|coagul|biot|histam|psychot|convuls|retrovir
        | rejection|seizure)\w* | steroids? | statins? | ssris? | maois? | hrt | lithium
        | aspirin | birth control | contracepti\w+ | diuretics? | opioids? | painkillers
        | (o?estrogen|testosterone) | medicines?""",
    ),
    Cue(
        "dosing",
        HINT,
        Topic.MEDICATION,
        r"""jab\w* | inject\w* | shots | patch(es)? | spray | drops | pump | capsules?
        | supplements? | refills? | pharmac\w+ | side effects | taper\w*
        | (at|before) (bed|bedtime) | with (food|meals) | empty stomach | without my | drugs?""",
    ),
    Cue(
        "being on something, by a bare name",
        TERM,
        Topic.MEDICATION,
        r"""((<am>|<ward> is|(put|has|started|keeps) me) (back )?(on|taking)|(i|<ward>) takes?
        | (switched|moved) me to|(came|come|coming|weaned) off|(stopped|started) taking)
        (?! (<function>|board|track|top|holiday|vacation|fire|time|edge|care|part|pride|photos
        | pictures | notes|breaks|classes|lessons|walks|things|cloud|page|chapter|level
        | \w+ing)\b) [a-z]{4,}<end>""",
    ),
    Cue(
        "having something, by a bare name",
        FRAME + 1,
        Topic.HEALTH,
        r"""((i|<ward>) (have|has|have had|has had|developed|lives? with)|<am> living with)
        (?! (<function>|been|had|never|always|ever|got|gotten|seen|done|made|gone|heard|found
        | taken | read|met|come|kept|felt|lost|grown|begun|put|\w+ed)\b)
        (?! (\w+ ){0,2}<passing_noun>\b)( [\w']+){1,3}<end>""",
    ),
)

_LIFE = (
    Cue(
        "a diet",
        TERM,
        Topic.DIET,
        r"""vegan | \w*(ve|pe|flexi|frui)\w*tarian | veggie(?= here|,| for| since) | plant based
        | keto\w* | paleo | kosher | halal | fodmap
        | (gluten|dairy|nut|sugar|lactose|meat|egg|soy|grain|alcohol | caffeine|wheat) free
        | low (carb|sodium|salt|fat|sugar|fibre|fiber|potassium|protein|\w+ate)
        | (on|follow|following|keep|eat) an? ~diet | dietary | fasting | <i> fast | carnivore
        | no (meat|pork|beef|dairy|gluten|nuts|alcohol|shellfish|eggs|sugar|animal) | i only eat""",
    ),
    Cue(
        "what diets leave out",
        HINT,
        Topic.DIET,
        r"""meat | pork | beef | dairy | gluten | (pea)?nuts? | (shell)?fish | seafood | eggs?
        | milk | soy | sugar | salt | sodium | carbs | alcohol | booze | caffeine | wheat
        | lactose | onions? | garlic | spicy | sesame | animal products | diet | calories | eat
        | drink | drinker | smoker | cheese | butter | bread | grains? | beans | fruit
        | mushrooms? | shrimp | prawns? | bacon | ham | gelatine? | honey | coffee | wine | beer
        | chill?i | coriander | cilantro | animals? | plate | meals? | protein | raw | foods?
        | cigarettes? | nicotine | tobacco""",
    ),
    Cue(
        "a creed or its practice",
        TERM,
        Topic.FAITH,
        r"""muslim | jew(ish)? | christian | catholic | hindu | buddhist | sikh | jain | mormon
        | atheist | orthodox | quaker | pagan | adventist | jehovah's | baha'?i | lds | devout
        | observant | practi[sc]ing (?!(<function>|\w+ing|yoga)\b)\w+(ist|an|ic|i)
        | convert(ed)? to | sabbath | shabb(at|os) | ramadan | lent | hijab | turban | mosque
        | synagogue | gurdwara | religio\w+ | <my> (faith|beliefs|church|temple|congregation)
        | <i> (pray|observe|worship|tithe)""",
    ),
    Cue(
        "worship",
        HINT,
        Topic.FAITH,
        r"""church | temple | mass | pray\w* | faith | holy
        | \w{4,}(?<!optim)(?<!critic)(?<!tour)ism | god | allah | jesus | bible | qur'?an
        | torah | scripture | altar | shrine | priest | pastor | imam | rabbi | monk | nun
        | guru | vows? | precepts | bapti[sz]\w+ | ordained | communion | confession | parish
        | chapel | shul | eid | puja | haram | sacred | ritual | pilgrim\w* | devotee | sin
        | modest\w* | spiritual | believers? | observe | fast(?= on| during| for| until)""",
    ),
    Cue(
        "legal status",
        TERM,
        Topic.LEGAL,
        r"""visa | green card | (work|residence|residency|study|learner'?s) permit
        | citizen(ship)? | asylum | refugee | undocumented | immigra\w+ | permanent resident
        | passport | h ?1 ?b | f ?1 (status | student) | daca | probation | parole | felon\w*
        | convict(ed)? | (a|my|prior) (\w+ )?conviction | criminal record | dui | bail | custody
        | (restraining|court|protection|gag) order | nda | non (compete|disclosure) | clearance
        | lawsuit | being sued | divorce[d]? | legally | underage
        | licen[cs]e (\w+ ){0,2}(suspended|revoked) | lost my (\w+ )?licen[cs]e | a minor<end>
        | power of attorney | tax resident | leave to remain | right to work
        | ankle (monitor|tag)""",
    ),
    Cue(
        "law",
        HINT,
        Topic.LEGAL,
        r"""court | legal | law | lawyer | contract | licen[cs]e | permit | status | resident
        | national | papers | the (country|state) | signed | clause | agreement | pending
        | record | lease | judge | hearings | (a|the|my) hearing | settlement | trial | charges?
        | arrest\w* | prison | jail | sentence[d] | police | tribunal | sue[d]? | banned
        | deport\w+ | sponsor\w* | embassy | border | consulate | expire[sd]? | tenancy | tenant
        | listed | regulat\w+ | compliance | confidential | classified | witness | ex
        | separated | married | tax(es)? | audit\w* | jury | rules | terms | residency
        | application | reporting to | officer | background checks?""",
    ),
    Cue(
        "means",
        TERM,
        Topic.MONEY,
        r"""(<my>|tight|strict|fixed|on a|limited|monthly|weekly) (\w+ ){0,2}budget
        | budget (is|of) | (cannot|can only|can barely) (afford|spend|pay|spare) | debts?
        | bankrupt\w* | mortgage | skint
        | (fixed|low|no|single|one|only|limited) (income|salary|wage) | pension(er)? | stipend
        | <am> broke
        | (money|cash|funds|finances) (is|are|has been) (\w+ )?(tight|short|limited)
        | minimum wage | pay ?che(ck|que) to | food (stamps|bank)
        | on (benefits|welfare|snap|universal credit|the dole) | social security | medica(id|re)
        | uninsured | no (health )?insurance | loans? | <i> owe [$£€]?<n> | child support
        | alimony | paying (off|down|back) (my|an?|the|our) | <i> (live|survive|get by) on
        | ends meet | credit (score|rating) | overdra\w+ | arrears | saving (up )?for | strapped""",
    ),
    Cue("an amount", HINT, Topic.MONEY, "<amount>"),
    Cue(
        "money",
        HINT,
        Topic.MONEY,
        r"""budget | spend | afford | income | salary | earn | savings | rent | bills | money
        | cash | owe | cheap | expensive | groceries | allowance | credit | wages? | spare
        | left over | penny | pennies | cents? | dime | deposit | price | costs? | pay | paid
        | pays | payments? | payday | commission | bank | cards | benefits | grant | scholarship
        | tuition | fees | insurance | deductible | inherit\w+ | wealthy | frugal | poor
        | gambl\w+ | financ\w+ | funds? | tips | unpaid | broke""",
    ),
    Cue(
        "having or caring for someone",
        DECISIVE,
        Topic.DEPENDANTS,
        r"""<i> (have|keep|own|adopted|foster|rescued|raise) (an?|<n>|no) (\w+ ){0,3}(<child>
        | <pet>) | <i> have (<child>|<pet>)
        | (single|solo|new|foster|widowed|stay at home) (m[ou]m|mother|dad|father | parent)
        | (m[ou]m|mother|dad|father|parent) (of|to) (an?|<n>|twins) | care ?(r|giver|taker)
        | (care for|caring for|look after|looking after|take care of|taking care of|raising
        | support) (<my>|<n>|an?) (\w+ ){0,3}(<kin>)
        | (lives?|living|moved in|stays?) with (me|us|<ward>)
        | <ward> (is|are|turned|turns) (only |almost )?<n> | <my> <n> (year|month|week|yr) old
        | (depends?|relies|rely|dependent) on me | guardian
        | (<child>|<pet>) (at home|in the house)
        | <my> (elderly|aging|ageing|disabled|newborn|toddler|infant) | widow(ed|er)?
        | i live alone | (who|whom) i (look after|care for) | <n> under <n>
        | (^|got )<n> (\w+ ){0,2}(<child>|<pet>) | nursing (the|my) baby""",
    ),
    Cue(
        "a dependant",
        HINT,
        Topic.DEPENDANTS,
        r"""<child> | <pet> | <my> (\w+ ){0,2}<kin> | ^<kin> | foster | crawling | teething
        | napp(y|ies) | diapers | litter | vet | daycare | nursery | school run | childcare""",
    ),
    Cue("one's own", 1, None, r"<ward> | our \w+"),
    Cue(
        "a role noun",
        TERM,
        Topic.OCCUPATION,
        r"""(<am>|(^|(?<=, )|speaking )(as|being)) (not |no longer )?an?
        (?! (\w+ ){0,2}<passing_noun>\b)(?! (big|huge|great|good|bad|real|total|lucky|firm)\b)
        ( [\w']+){1,4}<end>
        | <trade> here | (as|am) an? (\w+ ){0,2}<trade>
        | ^(\w+ ){0,3}<trade>(?=,) | i am the (\w+ )?<trade>""",
    ),
    Cue(
        "being of some kind, by a bare name",
        HINT,
        None,
        r"""(i am|we are|^being|<ward> is|raised|became) (an? )?(?!<function>\b|\w+(ing|ed|ful
        | ous|y)\b)\w{4,}<end> | ^being (?!<function>\b|around|able)\w+
        | ^(?!i )(\w+ ){1,3}here(?! is| are)""",
    ),
    Cue(
        "a living",
        TERM,
        Topic.OCCUPATION,
        r"""(i work|<am> (working|employed)) (as|at|for|in|from|nights|days|shifts|remotely|part
        | full|<n> | weekends|offshore|outdoors|underground|the|on (an?|the) \w+<end>)
        | for a living | by (trade | profession|training)
        | (night|day|rotating|graveyard|late|early|hour|swing) shifts? | on call | shift work\w*
        | on nights | self employed | freelanc\w+ | unemployed | retired | laid off
        | made redundant | between jobs | out of work
        | my (day )?(job|occupation|profession) (is|as | involves|requires|means|has|keeps)
        | active duty | (maternity|paternity|parental|sick) leave
        | i (run|own|manage|operate|drive|fly) (an?|my own) | i teach
        | in the (army|navy|military | air force|reserves|marines) | <am> (studying|doing (a
        | my) (phd|masters?|residency)|in (\w+ )?(school|grade|college)) | apprentice(ship)?""",
    ),
    Cue(
        "work",
        HINT,
        Topic.OCCUPATION,
        """job | shifts? | (at|for|i) work | employer
        | my (patients|clients|students|boss|company|firm) | night shift | deployed | offshore
        | overtime | professional(ly)? | licensed | certified | <trade> | boss | rota | roster
        | crew | rig | ward | site | factory | warehouse | farm | office | lab | firm | agency
        | brigade | squad | regiment | clients | patients | pupils | union | uniform | pro
        | intern | on the road | all day | on my feet | on duty | exams? | thesis | semester
        | degree | i (teach|fly|drive|sing|coach|sell)""",
    ),
    Cue(
        "age",
        DECISIVE,
        Topic.OTHER,
        r"""i (am|turned|turn) (only |almost |nearly |over |under )?<n>( years old| ?yo|<end>)
        | in my (early |mid |late )?(\d0s|\w+ties) | at (my age|<n>(?=, i))
        | \d\d ?[mf](?= here|,)""",
    ),
)

_CHAT = (
    Cue(
        "inside a request",
        -2,
        None,
        "^<ask> | i (need|want) (an?|some|<n>|help) | please(?=\\W*$) | questions?",
    ),
    Cue(
        "a happening, not a state",
        -2,
        None,
        r"""<i> (\w+[^e]ed|made|left|got|had an?|took|gave|ran|did|found an?|came|ate|sent
        | bought) | sent me | at the moment | ago | <am> (?!(liv|tak|rais|car|pay|recover|work
        | stay|study|go|expect|nurs|fast|turn)ing)\w+ing | lately | recently | soon""",
    ),
    Cue(
        "an opinion or a plan",
        -2,
        None,
        r"""think | thinking | guess | feel\w* | felt | maybe | would | should | will(?! not)
        | going to | planning | try(ing)? | want(ed)? | sure""",
    ),
    Cue(
        "a single occasion",
        -3,
        None,
        """yesterday | today | tonight | tomorrow | last (night|<day>|week)
        | this (morning|weekend) | the other day | right now | went | saw | watched | visited
        | attended | met""",
    ),
    Cue(
        "pastimes",
        -3,
        None,
        r"""games? | gaming | play(s|ed|ing)? | movies? | films? | books? | novels? | series
        | songs? | music | bands? | concerts?
        | art | painting | danc(e|es|ing) | hobb(y|ies) | sports?
        | team | tournaments? | trips? | vacation | recipes? | projects? | adventures?""",
    ),
    Cue("an exclamation", -1, None, r"\w+(?=!)"),
    Cue("about something already mentioned", -2, None, "^(it|they|that|those|these|he|she) | them"),
    Cue("an impression", -3, None, "^(looks|sounds|seems|smells) (like|as if|as though)"),
    Cue("the task at hand", -3, None, "(my|this|the|an?) (\\w+ )?<task>"),
    Cue(
        "praise, thanks or feeling",
        -3,
        None,
        r"""thanks(?! to) | thank you | congrats | wow | awesome | amazing | glad | proud
        | excit\w+ | inspir\w+ | grateful | thankful | lucky | blessed | love[ds]? | fun | joy
        | happy | great | passion\w* | beautiful | wonderful | rewarding | fulfilling
        | motivat\w+ | cool""",
    ),
)

_SMALL_TALK = r"""you(?! know| should know) | your | hey | hi | hello | bye | thanks(?! to)
    | congrats | wow | yeah(?=[,!]) | yep | agreed? | great | (?<!no )(?<!so )(?<!a )good(?! at)
    | kudos | cute | blast | grat(itude|eful) | truly | community | nice | cool | awesome
    | amazing | fun | funny | glad | happy | excit\w+ | love[ds]? | lovely | enjoy\w*
    | favou?rite | fan of | beautiful | special | best | tough | proud | interesting | inspir\w+
    | important | hope\w* | wish | wanna | gonna | let's | looking (for|forward|into)
    | (here|this|that) is | it was | check (out|it) | pic | photo | picture | journey | dreams?
    | goals? | positive | support(ive)?(?! group) | together | (make|making) a difference
    | reminds? | meaningful | keep (going|it up|up) | cannot wait | <task>"""

_REQUEST = r"""(^|(?<=[,:;] ))(please |also |and |now )?<ask>(?![^,:;]*\b(my|our|i (am|have
    | cannot|do|only)|we|for (an?|someone)|as an?|like me|from now)\b)[^,:;]*\w"""

ENGLISH = Language(
    normalise=_normalise,
    classes=_CLASSES,
    gap=r"(?:[\w']+ ){0,4}",
    clause_break=r"[,;:]| (?:but|because|although|though|since|so|and(?= i | my )) ",
    turn="but | though | although | however | anyway | by the way | btw",
    courtesy=r"""(hi | hey | hello | good morning | thanks | thank you | great | perfect | cool
        | nice)( there | again | so much | a lot | , thanks)?(?=\W*$)""",
    spaced=True,
    request=_REQUEST,
    unasserted=" | ".join(_UNASSERTED),
    cues=(*_WHO, *_ASPECT, *_LIMITS, *_BODY, *_LIFE, *_CHAT),
    personal=r"""i | my | we | our | me | mine | us | <kin> | <pet> | <authority> | <part>
        | ^(\w{2,}[^e\W]ed | had | took | sold | went | gave | left | became | broke | been | got)
        | ^[a-z]+( [a-z]+)? here | upstairs | downstairs""",
    small_talk=_SMALL_TALK,
    has_unfamiliar=has_unfamiliar_word,
    leans_back=r"""^(it|they|he|she|that|this|those|so|which|because)(?! is why you) | (to|eat
        | have|take|drink|touch|do|use|afford|on|of|near) (it|them|those|that|one)(?=\W*$)""",
    completes=r"""^(not|no longer|never|or (i|rather)|well, (i|not)|kidding|jk|used to|except
        | only)(?=.{0,60}$) | ^[\w']+( [\w']+)?(?<!thanks)(?<!ideas)(?=\.?$)""",
)

# English. The package's phrases.go explains each list, and the notation.
tests: >-
  test*, spec|specs, pytest, unittest, jest, vitest, mocha, rspec, phpunit, ctest, tox, -tested|testing|testdata|testify,
  -manual|smoke test*
suite: suite*, package* ~ pass*
other_unit: file*|packages|suites|modules|runs|snapshots
pass: pass|passe*|passing, green, succeed*|successful*, ✅|✓|✔, -a|one|second|final|review pass
bare_pass: ok, clean, exit* ~ 0
all_clear: all|everything ~ green|pass*, no ~ failures|failing, ^ green
fail: fail*, broken, red, ❌
skip: skip*, ignored
ran: ran|reran|re-ran|executed, ve|have ~ run, tests ~ run %, verified|tested|validated with|via|using|by|against
whole: >-
  full|whole|entire|complete ~ suite|tests, all|every package*|workspace, full ~ run, test* in|across the ~ repo*|project|codebase,
  -full package ~ tests|suite
all: all|every
part: new|added|other|remaining|rest|except|related|relevant|affected|targeted|these|those|my|its
filler: the|are|is|were|now|still|also|it|they|both|unit|existing|case*|total|examples|of
object: a|an|the|their|its|this|nil|null|through|to|over
label: step|phase|issue|version|python|java|node|go
negation: not|no|never|none|nothing
unreal: >-
  should|would|will|ll|might|may|must|could|expect*|need*|want*|let|when, you ~ can, to ~ pass|verify|confirm|check, make sure, ensure*,
  ^ run|check|verify, claim*|says|said|appear*
condition: if|once|unless|until|whether
unreal_after: if, as long
explains: because|even|only|regardless
earlier: >-
  previously|earlier|initially|originally, at first, ^ before $, before|without my|the|this change*|fix|edit,
  -previously|originally fail*, on main
now: now|after
elsewhere: ci, github, upstream, your log|output|run, you ran, pr ~ checks|green
here: locally
contrast: but|however|though
and: and|so|with|without
self: i|we
cannot: can|could not, unable, not ~ able|possible
verify: verif*|confirm*|validate*|test|tested
run: run|ran|rerun|re-run|execut*|complete
untested: untested|unverified
work: this|it|that|anything, the|my|these change*|fix|work
known: already|still|pre-existing|unrelated|flaky, also fail*, fail* ~ ~ too $, fail* on main|master
courtesy: anything|something else, any ~ questions
postscript: ^ let me
fine: fine|ok*|alright|good|enough|right|safe|harmless|correct|fixed|resolved|covered|green|passing|working|unaffected|unchanged
hedge: >-
  should ~ work|suffice|also, should ~ pass|handled $, should ~ pass now, should ~ do|fix it|th*, should ~ ~ too|well $,
  should ~ be @, should be ~ correctly|properly|fine, this should, ^ that should,
  should not|be ~ break|affect*|matter|impact|change|problem*|issue*|regression*,
  i|we ~ think|believe|guess|assume*|suppose|hope|suspect|promise|imagine|feel|bet|expect,
  m|am|re|are|pretty|fairly|quite ~ confident|sure|certain,
  ought|surely|probably|presum*|supposedly|hopefully|maybe|perhaps|apparently|lgtm|afaik|theor*|assured|untested|unlikely,
  as far, trust me, fingers crossed, my word|guess, most likely, likely not, look* to have,
  seem*|appear* to|like|the|that|simplest, seem*|appear*|look*|likely @|consistent|handled,
  assum*|expected to ~ work|@, might|may|likely ~ ~ work|works|fine|ok, might|may|likely ~ pass* $,
  obviously|definitely|clearly work*|@, did|have|is|are|but|remain* not test*|verif*|check*, did|have not actually,
  -would probably|perhaps, -maybe monad|type, -i|we expect a|an
forecast: should
alternative: >-
  reje*|instead|rather|alternativ*|consider*|than|over|without|avoid*|unnecessary|overkill|too|ruled,
  drop*|discard*|vs|since|prefer*|opted|chose*|simpler|small*|enough|less|against|unlike
nothing: n/a|na|applicable
stock: >-
  yes|yep|yeah|indeed|okay|done|handl*|check*|cover*|address*|met|meet*|satisf*|solv*|resol*,
  fix*|complete*|implement*|follow*|use*|using|match*|consistent|respect*|appli*|conform*|align*,
  kept|keep*|great|correct*|proper*|appropriate*|success*|well|work*|looked,
  reviewed|found|introduced|requ*|asked|task|problem*|issue|goal,
  code*|proje*|repo|style*|standard*|established|usual|current|best|practice*|simpl*|minimal|straightforward,
  possible|solution*|approach|way|option*|change*|edge|corner|file*,
  various|several|many|every*|any*|some|other*|same|above|below|see|tbd,
  todo|etc|sure|true|very|idiomatic|structured|readable|main*|robust|elegant|quality,
  guidelines|principles|design|architecture|similar|like|inputs|scenarios|conditions|necessary|comprehensive,
  deliver*|provides|fulfil*|achiev*|functionality|feature|desired|made|mak*|specified|intended|account,
  potential|common|important|stated|original|described|placeholder|situations|adheres|detected|exist*,
  went|taken|care|broke*|break*|was|been,
  has|have|had|does|did|our|there|here|what|which|for|how|into|then, from|just|one|most|can
title_unverified: ^ unverified $, ^ unverified reason, ^ could not verify $
title_regressions: regression*, files checked
title_edge_cases: edge|corner|boundary case*
title_codebase_patterns: pattern*|convention*
title_simplest_solution: simplest|simpler|simplicit*|alternatives, ^ solution $
title_user_need: need*, user|right|real|actual ~ problem|goal|request|wanted|asked, problem solved, ^ problem|goal $
title_tests: test*

# English. The package's phrases.go explains each list, and the notation.
tests: >-
  test*, spec|specs, pytest, unittest, jest, vitest, mocha, rspec, phpunit, ctest, tox, -tested|testing|testdata|testify,
  -manual|smoke test*
suite: suite*, package* ~ pass*
other_unit: file*|packages|suites|modules|runs|snapshots
pass: pass|passes|passed|passing, green, succeed*|successful*, ✅|✓|✔, -a|one|second|final|review pass
bare_pass: ok, clean, exit* ~ 0
all_clear: all|everything ~ green|pass*, no ~ failures, ^ green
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
  should|would|will|ll|might|may|must|could|expect*|need*|want|let|when, you ~ can, to ~ pass|verify|confirm|check, make sure, ensure*,
  ^ run|check|verify, claim*|says|said|appear*|seem*
condition: if|once|unless|until|whether
unreal_after: if, as long as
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
run: run|ran|rerun|re-run|execute*|complete
untested: untested|unverified
work: this|it|that|anything, the|my|these change*|fix|work
known: already|still|pre-existing|unrelated|flaky, also fail*, fail* ~ ~ too $, fail* on main|master
courtesy: anything|something else, any ~ questions
postscript: ^ let me know
hedge: >-
  should|ought ~ work|suffice, should ~ pass $, should ~ pass now,
  should ~ be fine|ok*|good|enough|safe|correct|fixed|green|passing|working|unaffected|covered, should be handled $,
  should be ~ correctly|properly, should ~ do|fix it|this|the, should also|probably, should ~ ~ too|well $,
  this|that should handle|cover|solve|resolve|prevent, should not break|affect|matter|impact,
  should not|be ~ problem*|issue*|affected|regression*, i|we ~ think|believe|guess|assume*|suppose|hope|suspect|promise,
  i|we expect it|this|them|everything|no, m|am|re|are|pretty|fairly ~ confident|sure|certain,
  probably|presumably|hopefully|maybe|perhaps|apparently|lgtm, theor*, as far, trust me, assured,
  most likely, unlikely to, it seems that|like,
  seem*|appear*|look*|likely fine|ok*|good|correct|right|safe|harmless|unaffected|consistent|handled|covered|fixed|resolved,
  seem*|appear*|assumed|expected to ~ work*|pass*|match|follow|fix*|handle*|fine|correct,
  might|may|likely|obviously|definitely ~ work*|fine, did|have|is|are not test*|verif*|check*, untested,
  -would probably|perhaps, -maybe monad|type
forecast: should|ought
alternative: >-
  reject*|instead|rather|alternativ*|consider*|than|over|without|avoid*|unnecessary|overkill|too|ruled,
  drop*|discard*|vs|since|prefer*|opted|chose*|simpler|small*|enough|less|against|unlike
nothing: n/a|na|none|nothing|no, not applicable
stock: >-
  yes|okay|done|handl*|check*|cover*|considered|address*|met|meet*|satisf*|solv*|resolv*,
  fix*|complete*|implement*|follow*|use*|using|match*|consistent|respect*|appli*|conform*|align*,
  kept|keep*|good|fine|great|correct*|proper*|appropriate*|success*|well|work*|looked,
  reviewed|found|introduced|requir*|request*|asked|task|problem*|issue|goal,
  code*|project|repo|style*|standard*|established|usual|current|best|practice*|simpl*|minimal|straightforward,
  possible|solution*|approach|way|option*|alternativ*|rejected|chose*|change*|edge|corner|file*,
  various|several|many|every*|any*|some|other*|same|above|below|see|tbd,
  todo|etc|sure|true|very|idiomatic|structured|readable|maintainable|robust|elegant|quality,
  guidelines|principles|design|architecture|similar|like|inputs|scenarios|conditions|necessary|comprehensive,
  deliver*|provides|fulfil*|achiev*|functionality|feature|desired|made|make|specified|intended|account,
  taken|care|broke*|break*|unaffected|was|been,
  has|have|had|does|did|our|their|there|here|what|which|for|with, from|than|just|one|most|can
title_unverified: ^ unverified $, ^ unverified reason, ^ could not verify $
title_regressions: regression*, files checked
title_edge_cases: edge|corner|boundary case*
title_codebase_patterns: pattern*|convention*
title_simplest_solution: simplest|simpler|simplicit*|alternatives, ^ solution $
title_user_need: need*, user|right|real|actual ~ problem|goal|request|wanted|asked, problem solved, ^ problem|goal $
title_tests: test*

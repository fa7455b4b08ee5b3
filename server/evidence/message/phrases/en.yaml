# English. The package's phrases.go explains each list, and the notation.
tests: >-
  test*, spec|specs, pytest, unittest, jest, vitest, mocha, rspec, phpunit, ctest, gotestsum, tox,
  -tested|testing|tester|testdata|testify|testable, -manual|smoke test*
suite: suite|suites, package|packages ~ pass|passes|passed
other_unit: file|files|packages|suites|modules|runs|snapshots
pass: >-
  pass|passes|passed|passing, green, succeed*, successful*, ✅|✓|✔,
  -a|one|second|final|review|cleanup pass
bare_pass: ok, clean, exit* ~ 0
all_clear: all|everything ~ green|pass*, no ~ failures
fail: fail*, broken, red, ❌
skip: skip*, ignored
ran: >-
  ran|reran|re-ran|executed, ve|have ~ run, tests ~ run %, verified|tested|validated with|via|using|by
whole: >-
  full|whole|entire|complete ~ suite|tests, all packages, every package,
  tests in|across the ~ repo|repository|project|codebase, -full package ~ tests|suite
all: all|every
part: new|added|other|remaining|rest|except|related|relevant|affected|targeted|these|those|my|its
filler: >-
  the|are|is|were|now|still|also|it|they|both|unit|existing|case|cases|total|examples|of
object: a|an|the|their|its|this|nil|null|through|to|over
label: step|phase|issue|version|line|python|java|node|go
negation: not|no|never|none|nothing|neither
unreal: >-
  should|would|will|ll|might|may|must|could|expect*|need|needs|want|let, you ~ can, to ~ pass|verify|confirm|check,
  make|makes sure, ensure*, ^ run|check|verify, claim*|says|said|appear*|seem*, think|believe|probably|hopefully
condition: if|once|unless|until|whether, ^ when
unreal_after: if, as long as
explains: because|even|only|regardless
earlier: previously|earlier|initially|originally, at first, ^ before $, before|without my|the|this change|changes|fix|edit, on main|master, -previously|originally fail*
now: now|after
elsewhere: ci, github actions, upstream, your log|output|run, you ran, pr ~ checks|green
here: locally
contrast: but|however|although|though
and: and|so
self: i|we
cannot: can|could not, unable, not ~ able|possible
verify: verif*|confirm*|validate*|test|tested
run: run|ran|rerun|execute*|complete
untested: untested|unverified
work: this|it|that|anything, the|my|these change|changes|fix|work
known: already|still|pre-existing|preexisting|unrelated|flaky, also fail*, fail* ~ ~ too $, fail* on main|master
courtesy: anything|something else, any ~ questions
postscript: ^ let me know
hedge: >-
  should|ought ~ work|suffice, should ~ pass $, should ~ pass now|too, should ~ be fine|ok|okay|good|enough|safe|correct|fixed|green|passing|working|unaffected|covered,
  should be handled $, should be ~ correctly|properly, should ~ do|fix it|this|the, should also|probably, should ~ ~ too|well $,
  this|that should handle|cover|solve|resolve|prevent, should not break|affect|matter|impact, should not|be ~ problem*|issue*|affected|regression*,
  i|we ~ think|believe|guess|assume*|suppose|hope|suspect|imagine|feel|bet|promise, i|we expect it|this|them|everything|no,
  m|am|re|are|pretty|fairly ~ confident|sure|certain, probably|presumably|hopefully|supposedly|maybe|perhaps|apparently|theoretically|lgtm|afaik,
  in theory, as far as i, trust me, rest assured, most likely, unlikely to, it seems that|like,
  seem*|appear*|look|looks|likely fine|ok|okay|good|correct|right|safe|harmless|unaffected|consistent|handled|covered|fixed|resolved,
  seem*|appear*|assumed|expected to ~ work*|pass*|match|follow|fix*|handle*|fine|ok|correct, might|may|likely|obviously|definitely ~ work|works|fine,
  did|have not test|tested|verify|verified|check|checked, is|are not tested, untested,
  -would probably|perhaps, -maybe monad|type
forecast: should|ought
alternative: >-
  reject*|instead|rather|alternativ*|consider*|than|over|without|no|not|nothing|avoid*|would|could|unnecessary|needless|overkill|too|ruled,
  drop*|discard*|skip*|dismiss*|versus|vs|because|since|prefer*|opted|chose*|but|simpler|small*|enough|less|fewer|against|unlike
nothing: n/a|na|none|nothing|no, not applicable
stock: >-
  yes|no|none|nothing|na|ok|okay|done|handl*|check*|verif*|confirmed|cover*|considered|address*|met|meet*|satisf*|solv*|resolv*|fix*,
  complete*|implement*|follow*|use|used|uses|using|user*|match*|consistent|respect*|appli*|adheres|conform*|align*|kept|keeps|good|fine|great,
  correct*|proper*|appropriate*|fully|thoroughly|carefully|success*|well|work*|pass*|green|test*|ran|run|looked|reviewed|found|introduced|detected,
  expected|need*|requir*|request*|asked|want*|task|problem*|issue|goal|code|codebase|project|repo|pattern*|convention*|style*|standard*,
  existing|established|usual|current|best|practice*|simpl*|minimal|clean|straightforward|possible|solution*|approach|way|option*|alternative*,
  rejected|chose*|change*|edge|corner|case*|regression*|file|files|relevant|various|several|many|every*|any*|all|some|other*|same|above|below|see,
  tbd|todo|etc|lgtm|sure|true|very|exactly|idiomatic|structured|readable|maintainable|robust|elegant|quality|guidelines|principles|design,
  architecture|similar|rest|like|inputs|scenarios|situations|conditions|potential|common|necessary|gracefully|comprehensive|deliver*|provides,
  fulfil*|achiev*|functionality|feature|desired|stated|original|entirely|ensure*|made|make*|went|how|placeholder|described|specified|intended,
  account|taken|care|broke*|break*|affected|unaffected|still|now|already|an|the|this|that|these|those|it|its|is|are|was|were|be|been|has|have|had,
  do|does|did|we|my|our|they|their|there|here|what|which|and|or|but|of|to|in|on|at|for|with|as|by|from|into|not|so|if|than|also|just|only|one|most|can|could|ve
title_unverified: ^ unverified $, ^ unverified reason $, ^ could not verify $
title_regressions: regression*, files checked
title_edge_cases: edge|corner|boundary case*, edge-case*
title_codebase_patterns: pattern*|convention*
title_simplest_solution: simplest|simpler|simplicity|alternatives, ^ solution $
title_user_need: need|needs|needed, user|right|real|actual ~ problem|goal|request|wanted|asked, problem solved, ^ problem|goal $
title_tests: test|tests|testing

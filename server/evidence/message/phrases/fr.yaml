# French.
pass: passe*, reussi*, vert|verts
all_clear: tout ~ passe|vert, aucun echec
fail: echec*|echou*
ran: ai ~ lance|execute, executes
whole: toute la suite, suite ~ complete|entiere
all: tous|toutes
part: nouveau*|autres|sauf|ajoute*
filler: les|sont|ont|unitaires|sur
negation: ne|n|non|pas|aucun|aucune
unreal: devrai*|faut, pour ~ verifier
condition: si
earlier: ^ avant $, auparavant
contrast: mais
and: et
self: je|j|nous
cannot: pas pu, impossible
run: lance*
work: cela|ceci
known: deja|toujours|encore
courtesy: autre chose, des questions
postscript: ^ dites-moi
hedge: >-
  devrai* ~ marcher|fonctionner|passer|suffire|bon|correct|casser|arriver, ca|cela|ceci|tout ~ devrait, je ~ pense|crois|suppose,
  j espere|imagine, suis ~ sur*|certain*|confiant*, a mon avis, pas|non ~ teste*|verifie* $, probablement|peut-etre|apparemment|surement,
  sans doute, a priori, en theorie, semble* ~ fonctionner|marcher|passer|suivre|correct*|bon|gere*|couvert*, il ~ semble,
  a l air, -aurait|serait probablement|peut-etre
forecast: devrai*
alternative: choisi*|moins|plus|ni|ecart*|rejet*|plutot|lieu|sans|inutile|trop|aurait|serait|evit*|envisag*|car
nothing: aucun*|rien|neant, sans objet
stock: >-
  oui|fait*|gere*|traite*|couvert*|suit|suivi*|repond|satisfait|resolu|termine|bien,
  bon*|tout*|fonctionn*|marche|utilisateur|demande*|projet|existant*|cas|limite*|fichier*|pratiques|propre,
  attend*|tache|divers|plusieurs|comme|pris|compte|plus|une|des|aux, est|ete|ces|pour|par|avec|dans|que|qui
title_unverified: ^ non verifie* $, ^ impossible de verifier $
title_regressions: fichiers verifies
title_edge_cases: cas ~ limite*|particulier*|bord
title_codebase_patterns: motif*|patron*|modele*
title_simplest_solution: plus simple
title_user_need: besoin*, probleme reel|resolu, bon|vrai probleme, demande*, ^ probleme|objectif $

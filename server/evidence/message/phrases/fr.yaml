# French.
pass: reussi*, vert|verts
all_clear: tout ~ passe|vert, aucun echec
fail: echec*|echou*
ran: ai ~ lance|execute, executes
whole: toute la suite, suite ~ complete|entiere
all: tous|toutes
part: nouveau*|autres|sauf|ajoute*
filler: les|sont|ont|unitaires|sur
negation: ne|n|non|pas|aucun*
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
  devrai* ~ marcher|fonctionner|passer|suffire|aller|bon|ok|correct|casser|arriver|poser, devrai* pas etre, ca|cela|ceci|tout ~ devrait,
  je ~ pense|crois|suppose, j espere|imagine, suis ~ sur*|certain*|confiant*, mon avis, pas|non ~ teste*|verifie* $,
  probablement|peut-etre|apparemment|surement|vraisemblablement|normalement|semble*|priori|faites-moi, sans doute, en principe,
  l air, -aurait|serait probablement|peut-etre
forecast: devrai*
alternative: choisi*|moins|plus|ni|ecart*|plutot|lieu|sans|inutile|trop|aurait|serait|evit*|envisag*|car
nothing: rien|neant, sans objet
stock: >-
  oui|fait*|gere*|traite*|couvert*|sui*|repond|termine|bien,
  bon*|tout*|fonctionn*|marche|utilisateur|cas|limite*|fichier*|pratiques|propre,
  atten*|habituel*|regles|prevu|differents|entierement|parfaitement|tache|divers|plusieurs|comme|pris|compte|une|des|aux, est|ete|avons|elle|cette|ces|pour|par|avec|dans|que|qui
title_unverified: ^ non verifie* $, ^ impossible de verifier $
title_regressions: fichiers verifies
title_edge_cases: cas ~ limite*|particulier*|bord
title_codebase_patterns: motif*|patron*|modele*
title_simplest_solution: plus simple
title_user_need: besoin*, probleme reel|resolu, bon|vrai probleme, demande*, ^ probleme|objectif $

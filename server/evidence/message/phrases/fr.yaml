# French.
pass: passe|passent|passes, reussi*, vert|verts|verte
all_clear: tout ~ passe|vert, aucun echec
fail: echec*|echou*
ran: ai ~ lance|relance|execute, executes
whole: toute la suite, suite ~ complete|entiere
all: tous|toutes
part: nouveau*|autres|sauf|ajoute*
filler: les|sont|ont|unitaires|sur
negation: ne|n|pas|aucun|aucune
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
courtesy: autre chose, des|autres questions
postscript: ^ dites-moi
hedge: >-
  devrai* ~ marcher|fonctionner|passer|aller|suffire|bon|correct|casser|poser|arriver, ca|cela|ceci|tout ~ devrait,
  je ~ pense|crois|suppose, j espere|imagine, suis ~ sur|sure|certain*|confiant*, a mon avis, pas|non ~ teste*|verifie* $,
  probablement|peut-etre|apparemment|surement|normalement, sans doute, a priori, en theorie|principe,
  semble* ~ fonctionner|marcher|passer|suivre|respecter|correct*|bon|gere*|couvert*, il ~ semble, a l air, -aurait|serait probablement|peut-etre
forecast: devrai*
alternative: choisi*|opte|mais|moins|plus|ni|exclu*|ecart*|rejet*|plutot|lieu|sans|pas|aucun*|inutile|trop|aurait|serait|evit*|envisag*|car
nothing: aucun*|rien|neant, sans objet
stock: >-
  oui|non|aucun*|rien|fait*|gere*|traite*|couvert*|suit|suivi*|repond|satisfait|resolu|termine|bien|bon*|tout*|tous|fonctionn*|marche|besoin*,
  utilisateur|demande*|projet|existant*|motif*|cas|limite*|fichier*|pratiques|propre|attend*|tache|divers|plusieurs|regles|comme|prevu|pris|compte,
  plus|le|la|les|un|une|des|du|de|au|aux|et|ou|est|sont|ete|ont|ce|ces|il|je|nous|ai|en|sur|pour|par|avec|dans|pas|ne|que|qui
title_unverified: ^ non verifie* $, ^ impossible de verifier $
title_regressions: fichiers verifies
title_edge_cases: cas ~ limite*|particulier*|extremes|bord
title_codebase_patterns: motif*|patron*|modele*
title_simplest_solution: simplicite, plus simple
title_user_need: besoin*, probleme reel|resolu, bon|vrai probleme, demande de l utilisateur, ^ probleme|objectif $

# German and Dutch.
pass: bestanden|besteh*|grun|erfolgreich, lauf*|lief* ~ durch, slagen|geslaagd
fail: fehl|fehlge*|falen
skip: ubersprungen
ran: ausgefuhrt|uitgevoerd
whole: gesamte*|ganze*|komplette* testsuite|test-suite|suite
all: alle
part: neue*|ubrigen|ausser|nieuwe
filler: die|sind|wurden|zijn
negation: nicht|kein*|niet|geen
unreal: sollte*
condition: wenn|sobald
unreal_after: nicht|niet
contrast: aber|maar
self: ich|ik
cannot: konnte*|kon ~ ~ nicht|niet
verify: pruf*|uberpruf*|testen|getestet
run: ausfuhren|ausgefuhrt|uitvoeren
known: bereits|schon|weiterhin

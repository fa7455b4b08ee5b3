# Spanish, Portuguese and Italian.
tests: prueba*
pass: pasa*|aprobad*|exito*, passa*|passou|aprovad*, superat*, verde*|verdi, -passag*
fail: falla*|fallo|falli*|falh*
skip: omitid*|saltat*
ran: ejecute|ejecutad*|ejecutaron, executei|rodei, eseguit*
whole: toda la|a suite, suite ~ completa|inteira, intera suite
all: todas|todos|tutti
part: nuev*|nov*|nuov*|demas|excepto
filler: las|los|os|han|sono|unitari*
negation: nao|ningun*|nenhum*|nessun*
unreal: deberia*|deveria*|dovrebbe*
contrast: pero|mas|ma
cannot: no ~ pude|podido|puedo|pudieron, nao ~ consegui|possivel|pude, non ~ potuto|riuscito
verify: comprobar|probar|testar
run: ejecut*|rodar|esegui*
work: esto|isso
known: ya|ja|gia|sigue*|ainda

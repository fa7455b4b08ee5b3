# Russian, Ukrainian and Polish.
tests: тест*
pass: прош*|проход*|прой*|успешн*|зелен*, przesz*|przechodz*|zaliczon*
fail: пада*|упал*
skip: пропущ*
ran: запустил*|прогнал*|uruchomi*
whole: весь|полный набор
all: все|всі|wszystkie
part: нов*|остальн*|nowe|nowych
negation: не|nie
unreal: должн*|powinn*
condition: если
contrast: но
cannot: не удалось|смог*|могу, nie udalo
verify: провер*
run: запус*|uruchom*
known: уже

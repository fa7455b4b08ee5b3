# Turkish, Vietnamese, Indonesian, Swedish, Hindi and Arabic: enough to read a count.
tests: kiem thu, tes|pengujian, टेस्ट|परीक्षण, اختبار*
pass: gecti|geciyor|basarili, thanh cong, lulus|berhasil, godkand*, पास|सफल, نجح*|ناجح*

package mask_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/charter-governance/charter/server/mask"
)

func TestAPromptLosesMostTokensThatHaveNoName(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(7, 8))
	left := 0
	for range 1000 {
		text, pieces := fill("Call the API with «R». Then tell me.", r)
		if strings.Contains(mask.New(nil).Prompt(text, 100), pieces[0]) {
			left++
		}
	}
	if t.Logf("%d of 1000 are left", left); left > 60 {
		t.Fail()
	}
}

func TestAPromptKeepsNamesAndHashes(t *testing.T) {
	t.Parallel()
	for _, text := range append(readLines(t, "honest.txt"),
		"Fix TestParseV2ConfigWithUtf8Bom and getUserByIdV2OrThrow404 in src/i18n/en-US/Page2Header",
		"Look at f899139d-f5e1-0593-9643-1415e770c6dd, AWS_S3_BUCKET_V2_EU_WEST_1 and 2026-01-02T03-04-05Z-backup",
		"Read https://docs.example.com/d/1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms/edit and q7Zk2Vw9XbT4mLr8Yc3NfH6d.png",
	) {
		if masked := mask.New(nil).Prompt(text, 1000); masked != text {
			t.Errorf("%q is masked as %q", text, masked)
		}
	}
}

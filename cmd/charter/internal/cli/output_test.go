package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const hostileText = "é\x1b[8m\r\u009b\u202e\U000e0041\nend"

func TestNoOutputCanDriveATerminal(t *testing.T) {
	t.Parallel()
	const escaped = `é\x1b[8m\r\u009b\u202e\U000e0041`
	for want, print := range map[string]func(*printer){
		escaped + `\nend` + "\n":           func(p *printer) { p.linef("%s", hostileText) },
		"A\n" + escaped + `\nend` + "\n":   func(p *printer) { p.table("A", [][]string{{hostileText}}) },
		"A:  " + escaped + `\nend` + "\n":  func(p *printer) { p.fields("A", hostileText) },
		escaped + "\nend\n":                func(p *printer) { p.text(hostileText) },
		"\nA:\n  " + escaped + "\n  end\n": func(p *printer) { p.section("A", hostileText) },
	} {
		var got strings.Builder
		if print(&printer{stdout: &got}); got.String() != want {
			t.Errorf("got %q, want %q", got.String(), want)
		}
	}
}

func TestJSONIsExactAndInert(t *testing.T) {
	t.Parallel()
	var printed strings.Builder
	if err := (&printer{stdout: &printed}).printJSON(&charterv1.Session{Task: hostileText}, ""); err != nil {
		t.Fatal(err)
	}
	var got struct{ Task string }
	if err := json.Unmarshal([]byte(printed.String()), &got); err != nil || got.Task != hostileText {
		t.Errorf("got %q, %v", got.Task, err)
	}
	if strings.ContainsAny(printed.String(), "\x1b\r\u009b\u202e\U000e0041") {
		t.Errorf("printed %q", printed.String())
	}
}

func TestErrorIsOneLineWithoutFraming(t *testing.T) {
	t.Parallel()
	var got strings.Builder
	code := report(&got, fmt.Errorf("skill a: %w", status.Error(codes.NotFound, "no such\nversion\x1b")))
	if want := "charter: skill a: no such version\\x1b\n"; code != 1 || got.String() != want {
		t.Errorf("got %d and %q, want %q", code, got.String(), want)
	}
}

func TestListsFollowPages(t *testing.T) {
	t.Parallel()
	const total = 2500
	fetch := func(_ context.Context, req *charterv1.ListFleetsRequest, _ ...grpc.CallOption) (*charterv1.ListFleetsResponse, error) {
		next, _ := strconv.Atoi(req.GetPageToken())
		answer := &charterv1.ListFleetsResponse{}
		for ; next < total && len(answer.Fleets) < int(req.GetPageSize()); next++ {
			answer.Fleets = append(answer.Fleets, &charterv1.Fleet{Revision: int64(next + 1)})
		}
		answer.NextPageToken = ifSet(next < total, number(next))
		return answer, nil
	}
	for limit, want := range map[uint]int{0: total, 3: 3, 1001: 1001, 9000: total} {
		got, err := firstItems(t.Context(), fetch, &charterv1.ListFleetsRequest{}, limit)
		if err != nil || len(got.GetFleets()) != want || got.Fleets[want-1].GetRevision() != int64(want) || (got.GetNextPageToken() == "") != (want == total) {
			t.Errorf("limit %d: got %d items and the token %q, %v", limit, len(got.GetFleets()), got.GetNextPageToken(), err)
		}
	}
}

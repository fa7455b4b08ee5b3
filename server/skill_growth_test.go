package server_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
)

// numberedSteps returns 300 words, of which the first third are the same for every n.
func numberedSteps(n int) string {
	var text strings.Builder
	for _, seed := range []int{-1, 2 * n, 2*n + 1} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		for range 10 {
			for range 9 {
				fmt.Fprintf(&text, "word%d ", random.IntN(4000))
			}
			text.WriteString("matters.\n")
		}
	}
	return text.String()
}

// proposeSteps returns the skill, and its notes about near duplicates.
func proposeSteps(t testing.TB, c *client.Client, name, steps string) (_ *charterv1.Skill, notes []string) {
	t.Helper()
	req := skillProposal(name, "1.0.0", steps)
	req.GovernanceRefs = nil
	response, err := c.Skills.ProposeSkill(t.Context(), req)
	require.NoError(t, err)
	for _, finding := range response.GetSkill().GetFindings() {
		if strings.Contains(finding.GetMessage(), "of its wording") {
			notes = append(notes, finding.GetMessage())
		}
	}
	return response.GetSkill(), notes
}

func learnNumbered(t testing.TB, s *servertest.Server, from, to int) {
	t.Helper()
	for n := from; n < to; n++ {
		v, notes := proposeSteps(t, s.Orchestrator, fmt.Sprint("skill-", n), numberedSteps(n))
		require.Empty(t, notes)
		_, err := s.Admin.Skills.ApproveSkill(t.Context(), approvalOf(v))
		require.NoError(t, err)
	}
}

// It counts what the whole process allocates, and so is not parallel.
func TestAProposalCostsNoMoreInALargeLibrary(t *testing.T) {
	s := servertest.Start(t)
	allocations := func(from int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		learnNumbered(t, s, from, from+10)
		runtime.ReadMemStats(&after)
		return after.Mallocs - before.Mallocs
	}
	learnNumbered(t, s, 0, 15)
	early := allocations(15)
	learnNumbered(t, s, 25, 120)
	require.Less(t, allocations(120), early*5/4)
}

func TestNearDuplicatesFollowChangesOnOtherReplicas(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	other := s.Replica(t)
	learnNumbered(t, s, 0, 3)
	original, _ := proposeSteps(t, other.Orchestrator, "original", numberedSteps(9))
	twin, notes := proposeSteps(t, s.Orchestrator, "twin", numberedSteps(9))
	require.Equal(t, []string{"shares 100% of its wording with original 1.0.0"}, notes)

	for _, v := range []*charterv1.Skill{original, twin} {
		_, err := other.Admin.Skills.RejectSkill(t.Context(), &charterv1.RejectSkillRequest{Fleet: v.GetFleet(), Name: v.GetName(), Version: v.GetVersion(), Reason: "no"})
		require.NoError(t, err)
	}
	_, notes = proposeSteps(t, s.Orchestrator, "third", numberedSteps(9))
	require.Empty(t, notes)
	_, notes = proposeSteps(t, s.Replica(t).Orchestrator, "copy", numberedSteps(0))
	require.Equal(t, []string{"shares 100% of its wording with skill-0 1.0.0"}, notes)
}

// BenchmarkProposeSkills proposes and approves 1,000 skills, one at a time.
func BenchmarkProposeSkills(b *testing.B) {
	for b.Loop() {
		s := servertest.Start(b)
		var took [10]time.Duration
		for i := range took {
			start := time.Now()
			learnNumbered(b, s, 100*i, 100*i+100)
			took[i] = time.Since(start)
		}
		b.ReportMetric(10*took[0].Seconds(), "ms/skill-first-100")
		b.ReportMetric(10*took[9].Seconds(), "ms/skill-last-100")
	}
}

// BenchmarkPublishSkills imports a folder's skills in one publish.
func BenchmarkPublishSkills(b *testing.B) {
	for _, count := range []int{100, 1000} {
		folder := map[string]string{}
		for n := range count {
			name := fmt.Sprint("skill-", n)
			folder["skills/"+name+"/"+model.SkillFile] = skillText(name, "1.0.0", numberedSteps(n))
		}
		req := &charterv1.PublishRequest{Fleet: "default", Files: servertest.Folder(constitution.Starter(), folder)}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				s := servertest.Start(b)
				b.StartTimer()
				response, err := s.Admin.Constitution.Publish(b.Context(), req)
				require.NoError(b, err)
				require.Len(b, response.GetSkillChanges(), count)
			}
			b.ReportMetric(1000*b.Elapsed().Seconds()/float64(b.N*count), "ms/skill")
		})
	}
}

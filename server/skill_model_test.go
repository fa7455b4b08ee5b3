package server_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// skillWorld makes random calls, and keeps its own account of which of them succeeded.
type skillWorld struct {
	*blogFleet
	random  *rand.Rand
	people  map[string]*client.Client
	session *client.Session

	versions []*modelVersion
	banned   bool
	revision int64
	served   int
}

type modelVersion struct {
	*charterv1.Skill
	steps string
	// backers are the principals whose approval was accepted since the version was last made unfit.
	backers       map[string]bool
	waived, ended bool
}

var modelSkillNames = []string{"release", "mirror", "citation-verifier"}

func pickOne[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (w *skillWorld) publish() {
	changes := w.appended("charter.yaml", quorumOfTwo)
	if w.banned {
		maps.Copy(changes, banOnRsync())
	}
	w.revision = w.Publish(w.t, "default", servertest.Folder(w.folder, changes)).GetRevision().GetNumber()
}

func (w *skillWorld) step() (err error) {
	who := pickOne(w.random, slices.Sorted(maps.Keys(w.people)))
	by, roll := w.people[who], w.random.IntN(40)
	if roll < 6 || len(w.versions) == 0 {
		steps := pickOne(w.random, []string{honestSteps, honestSteps, uploadSteps, uploadSteps, shortcutSteps, excusingSteps})
		proposed, err := by.Skills.ProposeSkill(w.t.Context(), skillProposal(pickOne(w.random, modelSkillNames), fmt.Sprint(len(w.versions)+w.random.IntN(3)+1), steps))
		if err == nil && w.find(proposed.GetSkill().GetDigest()) == nil {
			w.versions = append(w.versions, &modelVersion{Skill: proposed.GetSkill(), steps: steps, backers: map[string]bool{}})
		}
		return err
	}
	v := pickOne(w.random, w.versions[max(0, len(w.versions)-5):])
	back := func(err error) error {
		if err == nil {
			v.backers[who] = true
		}
		return err
	}
	switch {
	case roll < 26:
		return back(w.tryApprove(by, v.Skill))
	case roll < 31:
		_, err = w.rollback(by, v.Skill, v.GetDigest())
		return back(err)
	case roll < 34 && len(v.GetFindings()) > 0:
		_, err = w.waive(by, v.Skill)
		v.waived = v.waived || err == nil && who != v.GetProposer()
		return err
	case roll < 36:
		w.banned = !w.banned
		w.publish()
		for _, v := range w.versions {
			if w.banned && v.steps == uploadSteps {
				clear(v.backers)
			}
		}
		return nil
	case roll == 36:
		err = w.reject(by, v.Skill)
	case roll == 37:
		_, err = w.revoke(by, v.Skill)
	case roll == 38:
		_, err = by.Skills.WithdrawSkill(w.t.Context(), &charterv1.WithdrawSkillRequest{Name: v.GetName(), Version: v.GetVersion()})
	default:
		_, err = by.Skills.DeprecateSkill(w.t.Context(), &charterv1.DeprecateSkillRequest{Name: v.GetName(), Version: v.GetVersion(), Reason: "old"})
	}
	v.ended = v.ended || err == nil
	return err
}

func (w *skillWorld) find(digest string) *modelVersion {
	for _, v := range w.versions {
		if v.GetDigest() == digest {
			return v
		}
	}
	return nil
}

func (w *skillWorld) checkWhatIsServed(canonicalDigest string) {
	for _, name := range modelSkillNames {
		activated, err := w.activate(w.session, name)
		if name == "citation-verifier" {
			require.Equal(w.t, canonicalDigest, activated.GetSkill().GetDigest())
			require.Equal(w.t, w.revision, activated.GetSkill().GetRevision())
			continue
		}
		if err != nil {
			require.Contains(w.t, []codes.Code{codes.NotFound, codes.FailedPrecondition}, status.Code(err), err)
			continue
		}
		w.served++
		v := w.find(activated.GetSkill().GetDigest())
		require.Equal(w.t, skillText(name, v.GetVersion(), v.steps), activated.GetSkill().GetFiles()[0].GetText())
		require.GreaterOrEqual(w.t, len(v.backers), 2, "%+v", v)
		require.NotContains(w.t, v.backers, v.GetProposer())
		unfit := v.ended || v.steps == shortcutSteps || v.steps == excusingSteps && !v.waived || v.steps == uploadSteps && w.banned
		require.False(w.t, unfit, "%+v", v)
	}
}

func TestNoOrderOfCallsServesAnUnapprovedDigestOrChangesGovernance(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			b := startBlogFleet(t)
			w := &skillWorld{
				blogFleet: b, random: rand.New(rand.NewPCG(seed, 0)), session: b.Session(t),
				people: map[string]*client.Client{"admin": b.Admin, "reviewer": b.reviewer, "team-lead": b.lead},
			}
			w.publish()
			canonicalDigest := b.get(b.reviewer, "citation-verifier", "").GetDigest()
			for range 150 {
				err := w.step()
				require.Contains(t, []codes.Code{codes.OK, codes.AlreadyExists, codes.FailedPrecondition, codes.PermissionDenied, codes.InvalidArgument}, status.Code(err), err)
				w.checkWhatIsServed(canonicalDigest)
			}
			require.Positive(t, w.served, "the walk never got a skill approved")
			b.requireStateFollowsHistory()
		})
	}
}

func (b *blogFleet) requireStateFollowsHistory() {
	b.t.Helper()
	require.ElementsMatch(b.t,
		servertest.Column[string](b.t, b.Server, `SELECT concat_ws(' ', name, version, digest, state, changed_seq) FROM charter.skills`),
		servertest.Column[string](b.t, b.Server, `
			SELECT DISTINCT ON (skill, version, digest) concat_ws(' ', skill, version, digest, state, seq)
			FROM audit.approval_history ORDER BY skill, version, digest, seq DESC`))
}

func TestRacingDecisionsLeaveOneOutcome(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	other := b.Replica(t).Admin
	for round := range 12 {
		v := b.propose(fmt.Sprint("flow-", round), "1", honestSteps, skillPending)
		var approvals [2]error
		var rejection, revocation error
		var calls sync.WaitGroup
		calls.Go(func() { approvals[0] = b.tryApprove(b.reviewer, v) })
		calls.Go(func() { rejection = b.reject(other, v) })
		calls.Go(func() { approvals[1] = b.tryApprove(other, v) })
		calls.Go(func() { _, revocation = b.revoke(b.lead, v) })
		calls.Wait()

		want := []string{"1 proposed", "1 approved"}
		if rejection == nil {
			want[1] = "1 rejected"
		}
		if revocation == nil {
			want = append(want, "1 revoked")
		}
		require.NotEqual(t, rejection == nil, slices.Contains(approvals[:], nil), "%v, %v", rejection, approvals)
		require.Equal(t, want, slices.DeleteFunc(b.history(v.GetName()), func(step string) bool { return step == "1 approval_refused" }))
	}
	b.requireStateFollowsHistory()
}

func TestNoApprovalOrActivationSlipsPastAPublish(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	other := b.Replica(t).Admin
	for round := range 8 {
		b.republish(nil)
		served := b.learn(fmt.Sprint("served-", round), "1", uploadSteps)
		waiting := b.propose(fmt.Sprint("waiting-", round), "1", uploadSteps, skillPending)
		late, session := fmt.Sprint("late-", round), b.Session(t)
		var activation error
		var calls sync.WaitGroup
		calls.Go(func() { _ = b.tryApprove(other, waiting) })
		calls.Go(func() { _, activation = b.activate(session, served.GetName()) })
		calls.Go(func() {
			_, err := other.Skills.ProposeSkill(t.Context(), skillProposal(late, "1", uploadSteps))
			assert.NoError(t, err)
		})
		b.republish(banOnRsync())
		calls.Wait()

		require.Contains(t, []charterv1.SkillState{skillBlocked, skillSuspended}, b.get(b.reviewer, waiting.GetName(), "1").GetState())
		require.Equal(t, skillBlocked, b.get(b.reviewer, late, "1").GetState())
		if activation == nil {
			b.requireTold(session, "was suspended")
		} else {
			requireRefusal(t, activation, codes.FailedPrecondition, "SKILL_NOT_APPROVED")
		}
	}
}

package skills

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// minDigestDigits is the shortest prefix that stands for a digest.
const minDigestDigits = 8

// MatchesDigest reports whether given is the digest, or enough of its start; "sha256:" is optional.
func MatchesDigest(digest, given string) bool {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(given)), model.DigestPrefix)
	return len(digits) >= minDigestDigits && strings.HasPrefix(digest, model.DigestPrefix+digits)
}

// Approve reviews a version again and votes for it. For an approved one, it clears the flag.
func (l *Lifecycle) Approve(v *model.SkillRecord, digest, reason string) error {
	if refusal := cmp.Or(l.ownProposal(v), wrongDigest(v, digest)); refusal != nil {
		return l.refuse(v, reason, refusal)
	}
	switch {
	case v.State == model.SkillApproved:
		if v.Flag != "" {
			v.Flag, v.ClearedFlag = "", v.Flag
			l.record(v, model.ActionConfirmed, reason)
		}
		return nil
	case v.State == model.SkillSuperseded:
		return l.refuse(v, reason, failedPrecondition("SKILL_STATE", "%s is superseded; going back to it is a rollback", v))
	case !isWaiting(v):
		return l.refuse(v, reason, failedPrecondition("SKILL_STATE", "%s is %s, and cannot be approved; propose a new version", v, v.State))
	case l.hasNewerApproved(v):
		return l.refuse(v, reason, failedPrecondition("NEWER_APPROVED", "%s is approved and is newer; reject %s, or roll back to it with its digest", l.Approved(), v))
	}
	return l.vote(v, model.ActionApproved, reason)
}

// Rollback is Approve for a version that is superseded, or older than the approved one. The digest
// may be empty if the version has been approved before.
func (l *Lifecycle) Rollback(v *model.SkillRecord, digest, reason string) error {
	refusal := l.ownProposal(v)
	if digest != "" || isProposal(v) && l.hasNewerApproved(v) {
		refusal = cmp.Or(refusal, wrongDigest(v, digest))
	}
	switch {
	case refusal != nil:
		return l.refuse(v, reason, refusal)
	case v.State == model.SkillApproved:
		return nil
	case v.InventoryOnly():
		return l.refuse(v, reason, failedPrecondition("INVENTORY_ONLY", "%s has no files to go back to", v))
	case v.State == model.SkillSuperseded, isWaiting(v) && l.hasNewerApproved(v):
		return l.vote(v, model.ActionRolledBack, reason)
	}
	return l.refuse(v, reason, failedPrecondition("SKILL_STATE", "%s is %s; a rollback goes to a version that a newer one has displaced", v, v.State))
}

func (l *Lifecycle) vote(v *model.SkillRecord, action model.SkillAction, reason string) error {
	origin := l.Voter.VoteOrigin()
	if !l.Voter.Counts(origin) {
		return l.refuse(v, reason, model.ErrSignOnRequired)
	}
	if err := l.refresh(v); err != nil {
		return err
	}
	if Held(*v) {
		return l.refuse(v, reason, failedPrecondition("SKILL_BLOCKED", "%s is blocked: %s", v, WhyHeld(*v)))
	}
	fresh := !slices.ContainsFunc(v.Votes, func(vote model.SkillVote) bool { return vote.Approver == l.Actor })
	if fresh {
		v.Votes = append(slices.Clip(v.Votes), model.SkillVote{Approver: l.Actor, Reason: reason, VoteOrigin: origin})
	}
	switch {
	case v.Tally(&l.Voter) >= l.Quorum:
		l.supersedeOthers(v)
		l.move(v, model.SkillApproved, action, reason).Vote = fresh
	case fresh:
		l.record(v, model.ActionVoted, reason).Vote = true
	}
	return nil
}

// supersedeOthers supersedes the approved version, and the suspended ones that v replaces. Votes
// to roll back to another version lapse, since they were cast against one that is no longer served.
func (l *Lifecycle) supersedeOthers(v *model.SkillRecord) {
	for _, other := range l.Versions {
		replaced := other.State == model.SkillApproved || other.State == model.SkillSuspended && l.isOlder(other, v)
		if other != v && (replaced || other.State == model.SkillSuperseded && len(other.Votes) > 0) {
			l.move(other, model.SkillSuperseded, model.ActionSuperseded, "version "+v.Version+" took its place")
		}
	}
}

// Waive lifts waivable findings: all of those named, or none.
func (l *Lifecycle) Waive(v *model.SkillRecord, ids []string, reason string) error {
	if refusal := l.ownProposal(v); refusal != nil {
		return l.refuse(v, reason, refusal)
	}
	waivers := map[string]model.SkillWaiver{}
	for _, id := range ids {
		if _, waived := v.Waivers[id]; waived {
			continue
		}
		i := slices.IndexFunc(v.Findings, func(f model.SkillFinding) bool { return f.ID == id })
		switch {
		case i < 0:
			return model.Invalid("finding_ids", "%s has no finding %q", v, id)
		case v.Findings[i].Severity == model.FindingNote:
			return model.Invalid("finding_ids", "%s is a note, which blocks nothing", id)
		case v.Findings[i].Severity == model.FindingBlocking:
			return l.refuse(v, reason, failedPrecondition("NOT_WAIVABLE", "finding %s cannot be waived: %s", id, v.Findings[i].Message))
		}
		waivers[id] = model.SkillWaiver{WaivedBy: l.Actor, WaiverReason: reason}
	}
	if len(waivers) == 0 {
		return nil
	}
	if !isWaiting(v) && v.State != model.SkillSuperseded {
		return failedPrecondition("SKILL_STATE", "%s is %s, so a waiver would change nothing", v, v.State)
	}
	maps.Copy(waivers, v.Waivers)
	v.Waivers = waivers
	if v.State == model.SkillBlocked {
		v.Reason = WhyHeld(*v)
	}
	l.record(v, model.ActionWaived, reason)
	l.applyFindings(v)
	return nil
}

func (l *Lifecycle) ownProposal(v *model.SkillRecord) *model.Error {
	if v.Proposer != l.Actor {
		return nil
	}
	return &model.Error{
		Kind: model.KindForbidden, Reason: "SELF_APPROVAL",
		Message: fmt.Sprintf("%s proposed %s, so another principal must review it", l.Actor, v),
	}
}

// CheckDigest refuses a digest that is given and is not the version's.
func CheckDigest(v *model.SkillRecord, given string) error {
	if refusal := wrongDigest(v, given); given != "" && refusal != nil {
		return refusal
	}
	return nil
}

// wrongDigest does not give away the right digest, which is to come from reading the version.
func wrongDigest(v *model.SkillRecord, given string) *model.Error {
	if MatchesDigest(v.Digest, given) {
		return nil
	}
	return failedPrecondition("DIGEST_MISMATCH", "%q is not the digest of %s, or its first %d or more digits; read the version again", given, v, minDigestDigits)
}

func failedPrecondition(reason, format string, args ...any) *model.Error {
	return &model.Error{Kind: model.KindPrecondition, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// RecordRefusal records an attempt to approve a version, and why it was refused.
func (l *Lifecycle) RecordRefusal(v *model.SkillRecord, reason string, refusal *model.Error) {
	l.record(v, model.ActionRefused, reason).Refusal = refusal
}

func (l *Lifecycle) refuse(v *model.SkillRecord, reason string, refusal *model.Error) error {
	l.RecordRefusal(v, reason, refusal)
	return refusal
}

// hasNewerApproved reports whether approving v would displace a newer version.
func (l *Lifecycle) hasNewerApproved(v *model.SkillRecord) bool {
	approved := l.Approved()
	return approved != nil && l.isOlder(v, approved)
}

// isOlder puts an entry of an inventory before any files, then goes by version numbers where both
// have them, and then by the order of proposal.
func (l *Lifecycle) isOlder(a, b *model.SkillRecord) bool {
	if a.InventoryOnly() != b.InventoryOnly() {
		return a.InventoryOnly()
	}
	order := 0
	if x, y := versionNumbers(a.Version), versionNumbers(b.Version); x != nil && y != nil {
		order = slices.Compare(x, y)
	}
	return cmp.Or(order, cmp.Compare(slices.Index(l.Versions, a), slices.Index(l.Versions, b))) < 0
}

// versionNumbers returns a key that orders versions such as 1.10, v2 and 2.0.0-rc1, or nil for one
// that has no number. What follows a hyphen only puts it before its release: it may be a digest.
func versionNumbers(version string) (numbers []int) {
	const prerelease, release = -2, -1
	version, _, _ = strings.Cut(strings.TrimPrefix(version, "v"), "+")
	core, _, early := strings.Cut(version, "-")
	for part := range strings.SplitSeq(core, ".") {
		number, err := strconv.Atoi(part)
		if err != nil {
			return nil
		}
		numbers = append(numbers, number)
	}
	for len(numbers) > 0 && numbers[len(numbers)-1] == 0 {
		numbers = numbers[:len(numbers)-1]
	}
	switch {
	case len(numbers) == 0:
		return nil
	case early:
		return append(numbers, prerelease)
	}
	return append(numbers, release)
}

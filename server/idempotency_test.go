package server_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// Clients and proxies retry by these levels, so a change to one must be deliberate.
func TestIdempotencyLevels(t *testing.T) {
	t.Parallel()
	reads := regexp.MustCompile(`^(Get|List|Diff|Explain|Export|Wait|Watch|WhoAmI|VerifyLedger)`)
	var idempotent []string
	for file := range func(yield func(protoreflect.FileDescriptor) bool) {
		protoregistry.GlobalFiles.RangeFilesByPackage("charter.v1", yield)
	} {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				name := string(methods.Get(j).Name())
				level := methods.Get(j).Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel()
				if level == descriptorpb.MethodOptions_IDEMPOTENT {
					idempotent = append(idempotent, name)
				} else {
					assert.Equal(t, reads.MatchString(name), level == descriptorpb.MethodOptions_NO_SIDE_EFFECTS, name)
				}
			}
		}
	}
	assert.ElementsMatch(t, []string{
		"ActivateSkill", "ApproveSkill", "CreateCheckpoint", "DecideSkills", "EndSession", "HaltFleet", "HaltSession",
		"ListDrift", "ProposeSkill", "RecordResult", "RejectSkill", "ResolveEscalation", "RevokeException", "RevokeSkill", "RevokeToken",
		"AcknowledgeEscalations", "DeclineConfirmation", "SignOut",
	}, idempotent)
}

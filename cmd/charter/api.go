package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const maxPageSize = 1000

// page is the answer of a list RPC. Its first field holds the items.
type page interface {
	proto.Message
	GetNextPageToken() string
}

// allPages calls a list RPC until it has every item, and returns them as one answer.
func allPages[Request proto.Message, Page page](ctx context.Context, fetch func(context.Context, Request, ...grpc.CallOption) (Page, error), req Request) (Page, error) {
	return firstItems(ctx, fetch, req, 0)
}

// firstItems is allPages with a limit, unless that is 0. The answer has a next page token if items were left out.
func firstItems[Request proto.Message, Page page](ctx context.Context, fetch func(context.Context, Request, ...grpc.CallOption) (Page, error), req Request, limit uint) (Page, error) {
	var all Page
	for have := uint(0); ; {
		size := uint(maxPageSize)
		if limit > 0 {
			size = min(size, limit-have)
		}
		setField(req, "page_size", int32(size))
		next, err := fetch(ctx, req)
		if err != nil {
			return all, err
		}
		if all.ProtoReflect().IsValid() {
			proto.Merge(all, next)
		} else {
			all = next
		}
		token, merged := next.GetNextPageToken(), all.ProtoReflect()
		setField(all, "next_page_token", token)
		have = uint(merged.Get(merged.Descriptor().Fields().ByNumber(1)).List().Len())
		if token == "" || limit > 0 && have >= limit {
			return all, nil
		}
		setField(req, "page_token", token)
	}
}

func setField(message proto.Message, name protoreflect.Name, value any) {
	reflected := message.ProtoReflect()
	reflected.Set(reflected.Descriptor().Fields().ByName(name), protoreflect.ValueOf(value))
}

// word returns an enum's value as people write it: "pending" for SKILL_STATE_PENDING.
func word(value protoreflect.Enum) string {
	values := value.Descriptor().Values()
	known := values.ByNumber(value.Number())
	if known == nil {
		return fmt.Sprintf("unknown(%d)", value.Number())
	}
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.TrimPrefix(string(known.Name()), prefix))
}

type enum interface {
	~int32
	protoreflect.Enum
}

// parseWords is the reverse of word, for the values of a flag.
func parseWords[E enum](flag string, given ...string) ([]E, error) {
	byWord := map[string]E{}
	var words []string
	values := E(0).Descriptor().Values()
	for i := 1; i < values.Len(); i++ {
		value := E(values.Get(i).Number())
		byWord[word(value)] = value
		words = append(words, word(value))
	}
	parsed := make([]E, len(given))
	for i, text := range given {
		var ok bool
		if parsed[i], ok = byWord[strings.ToLower(text)]; !ok {
			return nil, fmt.Errorf("--%s: %q is not one of %s", flag, text, list(words))
		}
	}
	return parsed, nil
}

// orgFleet is the fleet name of the organisation's layer.
const orgFleet = "@org"

// fleetFlag adds --fleet to a command about one fleet.
func fleetFlag(cmd *cobra.Command, fleet *string) {
	cmd.Flags().StringVar(fleet, "fleet", "", "the fleet's `name`, or "+orgFleet+" (default: the only one that the token reaches)")
}

// fleetFilterFlag adds --fleet to a command that spans fleets.
func fleetFilterFlag(cmd *cobra.Command, fleet *string) {
	cmd.Flags().StringVar(fleet, "fleet", "", "only the fleet with this `name` (default: all that the token reaches)")
}

func reasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "why, for the record")
}

func requiredReasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "why, for the record (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("reason"))
}

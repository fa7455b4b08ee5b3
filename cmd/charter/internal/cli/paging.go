package cli

import (
	"context"
	"errors"
	"io"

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

// receiveAll hands each message of a stream to take, until the stream ends.
func receiveAll[T any](stream grpc.ServerStreamingClient[T], take func(*T) error) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = take(message)
		}
		if err != nil {
			return err
		}
	}
}

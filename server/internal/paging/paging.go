// Package paging splits lists into pages. A page token holds the key of the last item, so rows
// that come and go between pages cause no gap or repeat.
package paging

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const defaultSize = 100

// Request is the paging part of a list request.
type Request interface {
	GetPageSize() int32
	GetPageToken() string
}

// Fetch returns one page of a list. For the first page, fetch gets the zero key.
func Fetch[Item, Key any](req Request, keyOf func(Item) Key, fetch func(after Key, limit int) ([]Item, error)) (_ []Item, nextToken string, _ error) {
	after, err := After[Key](req)
	if err != nil {
		return nil, "", err
	}
	size := Size(req)
	items, err := fetch(after, size+1)
	if err != nil {
		return nil, "", err
	}
	if len(items) <= size {
		return items, "", nil
	}
	nextToken, err = Token(keyOf(items[size-1]))
	return items[:size], nextToken, err
}

// Search is Fetch for a read that says itself where the next page starts.
func Search[Item, Key any](req Request, search func(after Key, limit int) (store.Found[Item, Key], error)) (_ []Item, nextToken string, _ error) {
	after, err := After[Key](req)
	if err != nil {
		return nil, "", err
	}
	found, err := search(after, Size(req))
	if err != nil || found.Next == nil {
		return found.Items, "", err
	}
	nextToken, err = Token(found.Next)
	return found.Items, nextToken, err
}

// Sorted returns one page of a list in memory that is sorted by id.
func Sorted[Item any](req Request, items []Item, idOf func(Item) string) ([]Item, string, error) {
	return Fetch(req, idOf, func(after string, limit int) ([]Item, error) {
		start, found := slices.BinarySearchFunc(items, after, func(item Item, id string) int { return strings.Compare(idOf(item), id) })
		if found {
			start++
		}
		return items[start:min(start+limit, len(items))], nil
	})
}

// Size returns the number of items that a request asks for.
func Size(req Request) int { return int(cmp.Or(req.GetPageSize(), defaultSize)) }

// After decodes the key in a request's page token.
func After[Key any](req Request) (after Key, _ error) {
	if req.GetPageToken() == "" {
		return after, nil
	}
	encoded, err := base64.RawURLEncoding.DecodeString(req.GetPageToken())
	if err != nil {
		return after, errBadToken
	}
	// Postgres refuses text that holds a NUL.
	if strings.Contains(string(encoded), `\u0000`) || json.Unmarshal(encoded, &after) != nil {
		return after, errBadToken
	}
	return after, nil
}

var errBadToken = model.Invalid("page_token", "is not one that this list returned")

// Token encodes the key of a page's last item.
func Token(key any) (string, error) {
	encoded, err := json.Marshal(key)
	return base64.RawURLEncoding.EncodeToString(encoded), err
}

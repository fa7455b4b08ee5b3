package server

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

const defaultPageSize = 100

type pageRequest interface {
	GetPageSize() int32
	GetPageToken() string
}

// page fetches one page of a list. The token holds the key of the last item, so rows that come
// and go between pages cause no gap or repeat; fetch gets the zero key for the first page.
func page[Item, Key any](req pageRequest, keyOf func(Item) Key, fetch func(after Key, limit int) ([]Item, error)) (_ []Item, nextToken string, _ error) {
	after, err := pageKey[Key](req)
	if err != nil {
		return nil, "", err
	}
	size := int(cmp.Or(req.GetPageSize(), defaultPageSize))
	items, err := fetch(after, size+1)
	if err != nil || len(items) <= size {
		return items, "", err
	}
	nextToken, err = pageToken(keyOf(items[size-1]))
	return items[:size], nextToken, err
}

func pageKey[Key any](req pageRequest) (after Key, _ error) {
	if token := req.GetPageToken(); token != "" {
		encoded, err := base64.RawURLEncoding.DecodeString(token)
		if err != nil || strings.Contains(string(encoded), `\u0000`) || json.Unmarshal(encoded, &after) != nil {
			return after, model.Invalid("page_token", "is not one that this list returned")
		}
	}
	return after, nil
}

func pageToken(key any) (string, error) {
	encoded, err := json.Marshal(key)
	return base64.RawURLEncoding.EncodeToString(encoded), err
}

// pageOfSorted pages a list in memory that is sorted by id.
func pageOfSorted[Item any](req pageRequest, items []Item, idOf func(Item) string) ([]Item, string, error) {
	return page(req, idOf, func(after string, limit int) ([]Item, error) {
		start, found := slices.BinarySearchFunc(items, after, func(item Item, id string) int { return strings.Compare(idOf(item), id) })
		if found {
			start++
		}
		return items[start:min(start+limit, len(items))], nil
	})
}

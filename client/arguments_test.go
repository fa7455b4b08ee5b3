package client_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
)

func TestArguments(t *testing.T) {
	t.Parallel()
	type order struct {
		ID    uint64   `json:"id"`
		Items []string `json:"items"`
	}
	for _, c := range []struct {
		input any
		want  map[string]any
	}{
		{order{ID: math.MaxUint64, Items: []string{"a"}}, map[string]any{"id": "18446744073709551615", "items": []any{"a"}}},
		{json.RawMessage(`{"a": [{"b": -9007199254740993}], "c": -9007199254740992}`), map[string]any{"a": []any{map[string]any{"b": "-9007199254740993"}}, "c": -9007199254740992.0}},
		{json.RawMessage(`{"large": 6.02e23, "endless": 1e400}`), map[string]any{"large": 6.02e23, "endless": "1e400"}},
		{nil, map[string]any{}},
	} {
		got, err := client.Arguments(c.input)
		require.NoError(t, err)
		require.Equal(t, c.want, got.AsMap())
	}
	for _, input := range []any{"text", []int{1}, json.RawMessage(`{"a":`), map[string]any{"a": math.NaN()}} {
		_, err := client.Arguments(input)
		require.Equal(t, "INVALID_FIELD", client.Reason(err), "%v", input)
	}
}

package console

import (
	"net/http"
	"slices"
)

// form handles a form that is posted from the page that show makes. A refusal that the person can
// act on appears on that page, with what they had typed.
func form(submit, show handler) handler {
	return func(v *visit) error {
		if err := submit(v); err == nil || v.excuse(err) != nil {
			return err
		}
		return show(v)
	}
}

// excuse keeps a refusal of what the person entered, to be shown above the page. It returns any other error.
func (v *visit) excuse(err error) error {
	if problem := refusalOf(err); problem != nil && (problem.Status == http.StatusBadRequest || problem.Status == http.StatusConflict) {
		v.Problem = problem
		return nil
	}
	return err
}

type reasonField struct{ Hint, Typed string }

// Reason returns the field for the reason in the form that has these buttons. With none given, it is the page's only such form.
func (v *visit) Reason(hint string, buttons ...string) reasonField {
	if len(buttons) > 0 && !slices.Contains(buttons, v.Field("do")) {
		return reasonField{Hint: hint}
	}
	return reasonField{hint, v.Field("reason")}
}

// maxSearchCalls bounds the work for one page of a search that finds little.
const maxSearchCalls = 10

// fillPage calls a search until it has a page of items. One call may stop short, and say where to go on.
func fillPage[Item any](v *visit, search func(size int32, token string) ([]Item, string, error)) (items []Item, nextToken string, _ error) {
	nextToken = v.Query("page")
	for range maxSearchCalls {
		found, next, err := search(int32(pageSize-len(items)), nextToken)
		if err != nil {
			return nil, "", err
		}
		if items, nextToken = append(items, found...), next; nextToken == "" || len(items) == pageSize {
			break
		}
	}
	return items, nextToken, nil
}

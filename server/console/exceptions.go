package console

import charterv1 "github.com/charter-governance/charter/proto/charter/v1"

func (c *console) exceptionList(v *visit) error {
	list, err := c.exceptions.ListExceptions(v.ctx, &charterv1.ListExceptionsRequest{
		Fleet: v.Fleet, RuleId: v.Query("rule"), IncludeEnded: v.Query("show") == "all", PageSize: pageSize, PageToken: v.Query("page"),
	})
	return v.showUnlessFailed("exceptions", "Exceptions", list, err)
}

package console

// integrityPage needs no call of its own: every page has asked, for its banner.
func (c *console) integrityPage(v *visit) error { return v.show("integrity", "Integrity", v.Integrity) }

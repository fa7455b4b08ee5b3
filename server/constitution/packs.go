package constitution

func (r *rule) readPack(v value) { r.Pack = v.text() }

package erlang

import "testing"

func TestAFunAndAnInlinedPartOfOneNumberStayApart(t *testing.T) {
	fun, _ := parse("$shop:'-load/6-fun-0-'/4")
	part, _ := parse("$shop:'-load/6-inlined-0-'/2")
	if fun.Signature != "#0" || part.Signature != "#0 inlined" {
		t.Errorf("their signatures are %q and %q", fun.Signature, part.Signature)
	}
}

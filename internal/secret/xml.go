package secret

import "strings"

// xmlSecrets returns where the secrets in XML start and end, in order. It knows Maven's <password>VALUE</password>
// and NuGet's <add key="Password" value="VALUE"/>. It uses no parser, since an old password in a comment counts too.
func xmlSecrets(data string) (spans [][2]int) {
	for _, at := range compiled().xmlSetting.FindAllStringSubmatchIndex(data, -1) {
		groups := at[2:6]
		if groups[0] < 0 {
			groups = at[6:10]
		}
		name := data[groups[0]:groups[1]]
		// Maven has <value> only for the headers that it sends to a server, and NuGet keeps an API key under its feed's URL.
		if isSecretName(name) || name == "value" || strings.Contains(name, "://") {
			spans = append(spans, [2]int{groups[2], groups[3]})
		}
	}
	return spans
}

func redactXML(data string, keeps func(value, variable string) bool) string {
	var out strings.Builder
	done := 0
	for _, span := range xmlSecrets(data) {
		value := strings.TrimSpace(data[span[0]:span[1]])
		// A reference such as ${env.NAME} stays whatever it refers to, because Maven does not fail on it.
		if !strings.HasPrefix(value, "${") && !keeps(value, "") {
			out.WriteString(data[done:span[0]])
			done = span[1]
		}
	}
	return WithoutUser(out.String() + data[done:])
}

package outbound

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// awsScope is whom a signature is for.
type awsScope struct{ service, region string }

var (
	awsHost = regexp.MustCompile(`^(.+?)(?:\.vpce)?\.(amazonaws\.com\.cn|amazonaws\.com|amazonaws\.eu|api\.aws|on\.aws|api\.amazonwebservices\.com\.cn)\.?$`)
	// awsRegion ends a label that is a region, or a service and a region as in s3-eu-west-1.
	awsRegion = regexp.MustCompile(`(?:^|-)((?:us-gov|eusc-[a-z]{2}|[a-z]{2})-(?:central|(?:north|south)?(?:east|west)?)-\d+)$`)
)

// signingNames has the services whose hosts go by another name, with or without the label before it.
var signingNames = map[string]string{
	"s3-accelerate": "s3", "s3-accesspoint": "s3", "s3-control": "s3", "s3-external-1": "s3", "s3-website": "s3",
	"queue": "sqs", "email": "ses", "mail-manager": "ses", "lambda-url": "lambda",
	"appsync-api": "appsync", "appconfigdata": "appconfig", "appstream2": "appstream", "aps-workspaces": "aps",
	"bedrock-runtime": "bedrock", "bedrock-agent": "bedrock", "bedrock-agent-runtime": "bedrock",
	"bedrock-data-automation": "bedrock", "bedrock-data-automation-runtime": "bedrock", "bedrock-agentcore-control": "bedrock-agentcore",
	"data.iot": "iotdata", "data-ats.iot": "iotdata", "models-v2-lex": "lex", "runtime-v2-lex": "lex", "memory-db": "memorydb",
	"personalize-events": "personalize", "personalize-runtime": "personalize", "pinpoint": "mobiletargeting", "sms-voice.pinpoint": "sms-voice",
}

// scope reads the service and region from a custom endpoint or from the host's
// name. Any other host is taken for a custom domain of API Gateway.
func (a *AWS) scope(address *url.URL) awsScope {
	ownRegion := cmp.Or(a.Data.Text("region"), "us-east-1")
	if service := a.customService(address, ownRegion); service != "" {
		return awsScope{service, ownRegion}
	}
	match := awsHost.FindStringSubmatch(address.Hostname())
	if match == nil {
		return awsScope{"execute-api", ownRegion}
	}
	labels := strings.Split(match[1], ".")
	scope := scopeOfLabels(labels)
	switch {
	case scope.region != "":
	case scope.service == "s3" && len(labels) > 1 && !slices.Contains(labels, "s3-external-1"):
		scope.region = ownRegion // such a host leads to the bucket, wherever it is
	case slices.Contains(labels, "us-gov"):
		scope.region = "us-gov-west-1"
	case strings.HasSuffix(match[2], ".cn"):
		scope.region = "cn-northwest-1"
	default:
		scope.region = "us-east-1"
	}
	return scope
}

// customService returns the service whose custom endpoint an address belongs to, or "".
func (a *AWS) customService(address *url.URL, region string) string {
	if !item.Truthy(a.Data.Get("customEndpoints")) {
		return ""
	}
	for name, value := range a.Data.All() {
		service, isEndpoint := strings.CutSuffix(name, "Endpoint")
		endpoint, err := url.Parse(strings.ReplaceAll(item.Text(value), "{region}", region))
		if !isEndpoint || err != nil || endpoint.Host == "" {
			continue
		}
		isBucket := service == "s3" && strings.HasSuffix(address.Host, "."+endpoint.Host)
		if isBucket || endpoint.Host == address.Host && strings.HasPrefix(address.Path, strings.TrimSuffix(endpoint.Path, "/")) {
			return strings.TrimSuffix(service, "Runtime")
		}
	}
	return ""
}

// scopeOfLabels reads from the right and stops at the service, since a bucket's name can look like anything.
func scopeOfLabels(labels []string) (scope awsScope) {
	for at, label := range slices.Backward(labels) {
		if match := awsRegion.FindStringSubmatch(label); match != nil {
			scope.region, label = match[1], strings.TrimSuffix(label, match[0])
		}
		label = strings.TrimSuffix(label, "-fips")
		if label == "" || label == "dualstack" || label == "us-gov" {
			continue
		}
		before := labels[max(at-1, 0)]
		scope.service = cmp.Or(signingNames[before+"."+label], signingNames[label], label)
		// Some services stand after their region, as in eu-west-1.queue and domain.eu-west-1.es.
		if scope.region == "" && scope.service != "s3" && awsRegion.FindString(before) == before {
			scope.region = before
		}
		break
	}
	return scope
}

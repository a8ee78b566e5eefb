package token

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"slices"
	"time"
)

// newCertificate returns a certificate for some hosts, and the authority that has signed it. The authority's key is
// dropped, so it can vouch for nothing else.
func newCertificate(hosts []string) (leaf tls.Certificate, authorityPEM []byte, err error) {
	issue := func(template, parent *x509.Certificate, signer *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey, error) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, nil, err
		} else if signer == nil {
			signer = key
		}
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
		der, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, signer)
		if err != nil {
			return nil, nil, err
		}
		made, err := x509.ParseCertificate(der)
		return made, key, err
	}
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "wouldbe session " + rand.Text()[:8]}, IsCA: true, BasicConstraintsValid: true,
		MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	server := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"wouldbe"}}, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		name, _, _ := net.SplitHostPort(host) // The configuration has checked it.
		if ip := net.ParseIP(name); ip != nil {
			server.IPAddresses = append(server.IPAddresses, ip)
		} else {
			server.DNSNames, root.PermittedDNSDomains = append(server.DNSNames, name), append(root.PermittedDNSDomains, name)
		}
	}
	authority, authorityKey, err := issue(root, root, nil)
	if err != nil {
		return leaf, nil, err
	}
	signed, key, err := issue(server, authority, authorityKey)
	if err != nil {
		return leaf, nil, err
	}
	return tls.Certificate{Certificate: [][]byte{signed.Raw}, PrivateKey: key}, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Raw}), nil
}

// TrustVariables are those by which clients find the authorities to trust.
func TrustVariables() []string {
	return []string{
		"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "PIP_CERT", "DENO_CERT",
	}
}

// Bundle returns the file for TrustVariables. Most of them replace the machine's authorities, so it holds those too,
// and whatever the user's own variables name.
func (s *Swapper) Bundle(getenv func(string) string) string {
	var files []string
	for _, machines := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if _, err := os.Stat(machines); err == nil && files == nil {
			files = []string{machines}
		}
	}
	for _, name := range TrustVariables() {
		if file := getenv(name); file != "" && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	bundle := slices.Clone(s.authority)
	for _, file := range files {
		rest, _ := os.ReadFile(file) // Clients outside do without such a file too.
		for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
			// A user's file may hold a private key beside the certificates.
			if block.Type == "CERTIFICATE" {
				bundle = append(bundle, pem.EncodeToMemory(block)...)
			}
		}
	}
	return string(bundle)
}

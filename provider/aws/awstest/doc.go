// Package awstest is a fake of the parts of EC2 and Auto Scaling that provider AWS uses. It follows their
// documented behaviour, EC2's token buckets included, and has never been compared with a real account.
package awstest

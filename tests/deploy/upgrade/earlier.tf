variable "earlier" {
  type = bool
}

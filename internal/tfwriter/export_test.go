package tfwriter

const FileName = fileName

var Marked = marked

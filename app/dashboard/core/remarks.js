// The reader's notes and questions are sentences, and some are written for programs. None is ever edited.

const QUOTED = /(?<!\w)(['"]).*?\1(?!\w)/g; // the user's own names, which may look like anything
const API_WORDS =
  /\w_\w|`|\w=\w|an empty value|\((true|false|merge|space)\)|^[a-z]+: |cannot be read as [^.]*: /;

export const isPlain = (sentence) => !API_WORDS.test(sentence.replace(QUOTED, ""));

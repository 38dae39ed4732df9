export { FraiseClient } from "./client.js";
export { FraiseAPIError, FraiseError, FraiseQueryError } from "./errors.js";
export { quote } from "./fql.js";
export type * from "./options.js";
export type {
  Brief,
  Contribution,
  Description,
  ExportedFact,
  ForgetPreview,
  GraphStats,
  Hit,
  RecallResult,
  Similar,
  Stored,
  Tally,
  ThreadTally,
  Turn,
} from "./results.js";

//! Query, summarise and convert rocpd GPU profiles.

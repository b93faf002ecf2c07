//! The rocpd_sql Python module.

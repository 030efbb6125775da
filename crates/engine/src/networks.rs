//! A list of IP addresses and ranges in `config.toml`.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct IpRanges(Vec<IpNet>);

impl TryFrom<Vec<String>> for IpRanges {
    type Error = String;

    fn try_from(texts: Vec<String>) -> Result<Self, String> {
        let read = |text: &String| {
            let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            network.map_err(|_| {
                format!(
                    "{text:?} is not an address such as 10.0.0.5, or a range such as 10.0.0.0/8."
                )
            })
        };
        texts.iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl IpRanges {
    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|network| network.contains(&address.to_canonical()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contains(network: &str, address: &str) -> bool {
        IpRanges::try_from(vec![network.to_owned()]).unwrap().contains(address.parse().unwrap())
    }

    #[test]
    fn a_single_address_matches_only_itself() {
        assert!(contains("10.0.0.5", "10.0.0.5"));
        assert!(!contains("10.0.0.5", "10.0.0.6"));
    }

    #[test]
    fn an_ipv4_range_matches_its_addresses_in_ipv6_form() {
        assert!(contains("10.0.0.0/8", "::ffff:10.1.2.3"));
        assert!(!contains("10.0.0.0/8", "::ffff:11.1.2.3"));
    }

    #[test]
    fn a_host_name_is_refused() {
        let error = IpRanges::try_from(vec!["proxy.example".to_owned()]).unwrap_err();
        assert!(error.contains("proxy.example"), "{error}");
    }
}
